// Draws the data that flamegraph.c writes. Names only ever reach textContent or the canvas.
'use strict';

const ROW = 18, NARROWEST = 0.4;
// A leaf is five numbers: box, running class, CPU time, real time, and CPU time x running.
const LEAF = 5;
const element = (id) => document.getElementById(id);
const data = JSON.parse(element('data').textContent);
const isDiff = data.base.length > 0;
const tree = buildTree(data.boxes);
const classes = listClasses();
const canvas = element('graph');
const state = {
	zoom : 0,
	matches : null,
	now : null,
	base : null,
	rows : []
};

// A box is two numbers: how far back its parent is, and its name. Siblings are linked by name.
function buildTree(boxes)
{
	const count = boxes.length / 2;
	const [parent, name, depth, child, sibling] =
		Array.from({ length : 5 }, () => new Uint32Array(count));
	const firstWithName = new Uint32Array(data.names.length),
	      nextWithName = new Uint32Array(count);

	for (let i = 1; i < count; i++) {
		parent[i] = i - boxes[2 * i];
		name[i] = boxes[2 * i + 1];
		depth[i] = depth[parent[i]] + 1;
		nextWithName[i] = firstWithName[name[i]];
		firstWithName[name[i]] = i;
	}
	const backwards = data.names.map((_, i) => i)
	                          .sort((a, b) => (data.names[a] < data.names[b] ? 1 : -1));

	for (const each of backwards) {
		for (let i = firstWithName[each]; i; i = nextWithName[i]) {
			sibling[i] = child[parent[i]];
			child[parent[i]] = i;
		}
	}
	return { count, parent, name, depth, child, sibling };
}

function listClasses()
{
	const found = new Set();

	for (const leaves of [data.leaves, data.base])
		for (let i = 0; i < leaves.length; i += LEAF)
			found.add(leaves[i + 1]);
	return [...found ].sort((a, b) => a - b);
}

const isReal = () => element('real').checked;
const className = (running) =>
	(running > 8 ? `${running / 2 + 1}-${running}` : `${running || '?'}`);
const isChosen = (running) => running >= +element('from').value && running <= +element('to').value;
const nameOf = (box) => (box ? data.names[tree.name[box]] : 'all');
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

function amount(value)
{
	if (data.event !== 'cpu-clock')
		return `${Math.round(value).toLocaleString('en')} ${data.event}`;
	return value >= 1e9 ? `${(value / 1e9).toFixed(2)} s` : `${(value / 1e6).toFixed(1)} ms`;
}

// Each box's time, and that times its load, over the chosen classes.
function sum(leaves)
{
	const time = new Float64Array(tree.count), loaded = new Float64Array(tree.count);
	const byClass = new Map(classes.map((running) => [running, 0]));
	const chosen = new Set(classes.filter(isChosen)), real = isReal();

	for (let i = 0; i < leaves.length; i += LEAF) {
		const weight = leaves[i + (real ? 3 : 2)];

		byClass.set(leaves[i + 1], byClass.get(leaves[i + 1]) + weight);
		if (chosen.has(leaves[i + 1])) {
			time[leaves[i]] += weight;
			loaded[leaves[i]] += leaves[i + (real ? 2 : 4)];
		}
	}
	for (let i = tree.count - 1; i > 0; i--) {
		time[tree.parent[i]] += time[i];
		loaded[tree.parent[i]] += loaded[i];
	}
	return { time, loaded, byClass };
}

const shareIn = (sums, box) => sums.time[box] / sums.time[0] || 0;
// In a diff, both profiles have a say, so that what has gone is still there to be seen.
const widthOf = (box) => shareIn(state.now, box) + (isDiff ? shareIn(state.base, box) : 0);

function blend(stops, position)
{
	const at = Math.min(Math.max(position, 0), 1) * (stops.length - 1);
	const low = Math.min(Math.floor(at), stops.length - 2);

	return `rgb(${
		stops[low].map((value, i) => value + (stops[low + 1][i] - value) * (at - low))})`;
}

const LOAD_COLOURS = [ [ 244, 140, 96 ], [ 246, 222, 140 ], [ 134, 190, 226 ] ];
const DIFF_COLOURS = [ [ 110, 165, 230 ], [ 232, 232, 232 ], [ 240, 120, 105 ] ];
const topLoad = Math.max(2, ...classes);
const loadColour = (load) => blend(LOAD_COLOURS, load ? Math.log(load) / Math.log(topLoad) : 0.5);

function colourOf(box)
{
	if (state.matches && state.matches[tree.name[box]])
		return '#dc9bf2';
	if (isDiff)
		return blend(DIFF_COLOURS, shareIn(state.now, box) / widthOf(box));
	return loadColour(state.now.loaded[box] / state.now.time[box]);
}

// Lists, row by row, the boxes that are wide enough to see.
function layOut()
{
	const width = element('view').clientWidth, scale = width / widthOf(state.zoom);
	const pending = [ { box : state.zoom, x : 0, width } ];

	state.rows = [];
	for (let box = state.zoom; box;) {
		box = tree.parent[box];
		state.rows[tree.depth[box]] = [ { box, x : 0, width, isAbove : true } ];
	}
	while (pending.length) {
		const placed = pending.pop();
		let x = placed.x;

		(state.rows[tree.depth[placed.box]] ??= []).push(placed);
		for (let box = tree.child[placed.box]; box; box = tree.sibling[box]) {
			const size = widthOf(box) * scale;

			if (size >= NARROWEST)
				pending.push({ box, x, width : size });
			x += size || 0;
		}
	}
	element('view').style.height = `${state.rows.length * ROW}px`;
	element('reset').disabled = !state.zoom;
	paint();
}

const scrolledPast = () =>
	canvas.getBoundingClientRect().top - element('view').getBoundingClientRect().top;

// The canvas is only as tall as the window, however deep the stacks are.
function paint()
{
	const height = Math.min(state.rows.length * ROW, innerHeight),
	      pen = canvas.getContext('2d');

	canvas.style.height = `${height}px`;
	canvas.width = element('view').clientWidth * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = '12px ui-monospace, monospace';

	const top = scrolledPast(), letter = pen.measureText('m').width;

	for (let row = Math.floor(top / ROW); row * ROW < top + height; row++) {
		for (const { box, x, width, isAbove } of state.rows[row] ?? []) {
			const room = Math.floor((width - 6) / letter), name = nameOf(box),
			      y = row * ROW - top;

			pen.globalAlpha = isAbove ? 0.5 : 1;
			pen.fillStyle = colourOf(box);
			pen.fillRect(x, y, width > 2 ? width - 1 : width, ROW - 1);
			pen.fillStyle = '#14181d';
			if (room >= 3)
				pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…`
					                        : name,
					     x + 3, y + 13, width - 4);
		}
	}
}

function boxUnder(event)
{
	const bounds = element('view').getBoundingClientRect(), x = event.clientX - bounds.left;
	const row = state.rows[Math.floor((event.clientY - bounds.top) / ROW)] ?? [];

	return row.find((placed) => x >= placed.x && x < placed.x + placed.width)?.box;
}

function describe(sums, box)
{
	const load = sums.loaded[box] / sums.time[box];

	return `${amount(sums.time[box])}, ${percent(sums.time[box], sums.time[0])}` +
	       (load ? `, load ${load.toFixed(2)}` : '');
}

function showDetails(box)
{
	element('details').textContent =
		box === undefined ? 'Click a frame to zoom in; Esc zooms out, and / searches.'
				  : `${nameOf(box)}: ${describe(state.now, box)}` +
					    (isDiff ? ` (base: ${describe(state.base, box)})` : '');
}

function search()
{
	const text = element('search').value;
	let pattern = null, matched = 0;

	try {
		pattern = new RegExp(text, 'i');
	} catch (notAPattern) {
		// Then it is plain text.
	}
	state.matches = text ? data.names.map((name) => name && (name.includes(text) ||
	                                                         pattern?.test(name)))
	                     : null;

	const isInside = new Uint8Array(tree.count);

	for (let i = 1; text && i < tree.count; i++) {
		isInside[i] = isInside[tree.parent[i]] || state.matches[tree.name[i]];
		if (isInside[i] && !isInside[tree.parent[i]])
			matched += state.now.time[i];
	}
	element('matched').textContent =
		text ? `matches ${percent(matched, state.now.time[0])}` : '';
}

// A click on a bar chooses it alone, or all again.
function toggleClass(running)
{
	const isAlone = +element('from').value === running && +element('to').value === running;

	element('from').value = isAlone ? classes[0] : running;
	element('to').value = isAlone ? classes.at(-1) : running;
	update();
}

function showHistogram()
{
	const times = [...state.now.byClass.values() ], whole = times.reduce((a, b) => a + b);

	classes.forEach((running, i) => {
		const button = element('histogram').children[i], bar = document.createElement('i');

		bar.style.height = `${(26 * times[i]) / Math.max(...times)}px`;
		bar.style.background = isDiff ? '#9aa3af' : loadColour(running);
		button.replaceChildren(`${Math.round((100 * times[i]) / whole)}%`, bar,
			               className(running));
		button.setAttribute('aria-pressed', isChosen(running));
	});
}

function update()
{
	state.now = sum(data.leaves);
	state.base = isDiff ? sum(data.base) : null;
	while (state.zoom && !widthOf(state.zoom))
		state.zoom = tree.parent[state.zoom];

	const load = state.now.loaded[0] / state.now.time[0];

	element('summary').textContent =
		amount(state.now.time[0]) +
		(data.event === 'cpu-clock' ? ` of ${isReal() ? 'real' : 'CPU'} time` : '') +
		(isDiff ? `, base ${amount(state.base.time[0])}` : '') +
		(load ? `, average load ${load.toFixed(2)}` : '');
	showHistogram();
	search();
	layOut();
}

function zoomTo(box)
{
	state.zoom = box ?? state.zoom;
	layOut();
}

function setUpControls()
{
	const colours = (isDiff ? DIFF_COLOURS : LOAD_COLOURS).map((colour) => `rgb(${colour})`);

	document.title = `${data.title} - tallyprof`;
	element('title').textContent = data.title;
	element('times').hidden = !data.hasRealTime;
	element('real').checked = data.realTime;
	element('loads').hidden = !classes.at(-1);
	element('colours').hidden = !classes.at(-1) && !isDiff;
	element('meaning').textContent = isDiff ? 'Share against the base' : 'Average load';
	element('low').textContent = isDiff ? 'gone' : 1;
	element('high').textContent = isDiff ? 'new' : topLoad;
	element('scale').style.background = `linear-gradient(to right, ${colours})`;
	for (const running of classes) {
		element('from').add(new Option(className(running), running));
		element('to').add(new Option(className(running), running, true, true));
		element('histogram').appendChild(document.createElement('button')).onclick = () =>
			toggleClass(running);
	}
}

function listen()
{
	element('cpu').onchange = element('real').onchange = update;
	for (const [changed, other] of [[ 'from', 'to' ], [ 'to', 'from' ]]) {
		element(changed).onchange = () => {
			if (+element('from').value > +element('to').value)
				element(other).value = element(changed).value;
			update();
		};
	}
	element('search').oninput = () => {
		search();
		paint();
	};
	element('reset').onclick = () => zoomTo(0);
	canvas.onclick = (event) => zoomTo(boxUnder(event));
	canvas.onmousemove = (event) => showDetails(boxUnder(event));
	addEventListener('resize', layOut);
	addEventListener('scroll', paint);
	addEventListener('keydown', (event) => {
		if (event.key === 'Escape')
			zoomTo(0);
		if (event.key === '/' && event.target !== element('search')) {
			event.preventDefault();
			element('search').focus();
		}
	});
}

setUpControls();
listen();
showDetails();
update();
