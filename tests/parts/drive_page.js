// Appended to a flame graph, with a call to report(), to use the page as a person would.
'use strict';

const byId = (id) => document.getElementById(id);

// Sends a mouse event to the graph, at a fraction of its width and in a row.
function point(type, fraction, row)
{
	const bounds = byId('view').getBoundingClientRect();

	byId('graph').dispatchEvent(new MouseEvent(type, {
		clientX : bounds.left + fraction * bounds.width,
		clientY : bounds.top + row * 18 + 9
	}));
	return byId('details').textContent;
}

const hover = (fraction, row) => point('mousemove', fraction, row);

function colourAt(fraction, row)
{
	const graph = byId('graph');
	const [red, , blue] = graph.getContext('2d')
	                              .getImageData(fraction * graph.width, row * 18 + 1, 1, 1)
	                              .data;

	return red > blue ? 'warm' : 'cool';
}

function type(text)
{
	byId('search').value = text;
	byId('search').dispatchEvent(new Event('input'));
	return byId('matched').textContent;
}

function report(...lines)
{
	document.documentElement.textContent = `\n${lines.join('\n')}\n`;
}
