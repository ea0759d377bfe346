#!/usr/bin/env bats
# The flame graph, in headless Chromium.

load ../helpers

# in_browser 'ARGUMENTS' EXPORT-ARGUMENT...: prints the value of each JavaScript argument, a line each.
in_browser() {
	local as_root=()
	((EUID)) || as_root=(--no-sandbox)
	"$TALLYPROF" export -f flamegraph -o page.html "${@:2}"
	echo "<script>$(<"$TESTS/parts/drive_page.js") report($1);</script>" >>page.html
	chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
		--disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' \
		--user-data-dir="$PWD/browser" --window-size=1200,800 "${as_root[@]}" \
		--dump-dom "file://$PWD/page.html" 2>/dev/null | sed '1,2d; $d' | head -n 40
}

two_phases() {
	made_up profile.tally <<<$'2000 1 1 10 app main alone\n6000 8 8 10 app main shared'
}

@test "widths, colours, the time switch, the load filter, search and zoom" {
	two_phases
	in_browser 'hover(0.24, 3), hover(0.26, 3), colourAt(0.1, 3), colourAt(0.9, 3),
		type("^sh.r"), type("main|alone"), type("(["), type(""),
		(byId("real").click(), hover(0.7, 3)),
		(point("click", 0.9, 3), hover(0.1, 3)), (byId("reset").click(), hover(0.1, 3)),
		(byId("histogram").children[1].click(), byId("summary").textContent)' profile.tally >seen
	diff - seen <<-EOF
		alone: 2.00 s, 25.0%, load 1.00
		shared: 6.00 s, 75.0%, load 8.00
		warm
		cool
		matches 75.0%
		matches 100.0%
		matches 0.0%

		alone: 2.00 s, 72.7%, load 1.00
		shared: 750.0 ms, 27.3%, load 8.00
		alone: 2.00 s, 72.7%, load 1.00
		750.0 ms of real time, average load 8.00
	EOF
}

@test "with --base, what grew is warm, and what has gone is still there" {
	two_phases
	made_up later.tally <<<'1000 1 1 11 app main alone'
	in_browser 'hover(0.1, 3), colourAt(0.1, 3), hover(0.9, 3), colourAt(0.9, 3)' --base profile.tally later.tally >seen
	diff - seen <<-EOF
		alone: 1.00 s, 100.0%, load 1.00 (base: 2.00 s, 25.0%, load 1.00)
		warm
		shared: 0.0 ms, 0.0% (base: 6.00 s, 75.0%, load 8.00)
		cool
	EOF
}

@test "hostile names stay text, and the page loads nothing" {
	made_up profile.tally <<<$'5 1 1 1 </script><b> <!--<script>"\\;|\xff'
	in_browser 'document.querySelectorAll("b, [src], [href]").length, byId("title").textContent, hover(0.5, 2)' \
		profile.tally >seen
	diff - seen <<-'EOF'
		0
		&lt;/script&gt;&lt;b&gt;
		&lt;!--&lt;script&gt;"\;\x0a\xff: 5.0 ms, 100.0%, load 1.00
	EOF
}

@test "100,000 stacks open, and only what can be seen is drawn" {
	awk 'BEGIN { for (i = 0; i < 100000; i++) {
		line = "1 " 1 + i % 8 " 8 1 app"
		for (bit = 0; bit < 17; bit++) line = line " f" bit "_" int(i / 2 ^ bit) % 2
		print line " g" i % 5000 } }' | made_up profile.tally
	in_browser 'hover(0.1, 2), type("g4999"), state.rows.flat().length < 10000' profile.tally >seen
	diff - seen <<-EOF
		f0_0: 50.00 s, 50.0%, load 4.00
		matches 0.0%
		true
	EOF
}
