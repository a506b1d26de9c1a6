// Draws the profile as a flame graph, from the root down. A node is an index into flat arrays, no
// walk recurses, and only the lines in sight are painted, so size and depth cost little.
"use strict";

const LINE = 18; // pixels
const THINNEST = 1; // a narrower frame is painted together with its narrow neighbours
const ROOT = 0;
const KIND_NAMES = {
	user: "user", kernel: "kernel", script: "script", jit: "JIT", inlined: "inlined",
};
const UNITS = { cpu: "%", rate: "/s", share: "%" };
const NOTABLE_CHANGE = 0.1; // as a part of the frame itself
const [RED, BLUE] = [2, 212];

const element = id => document.getElementById(id);
const profile = JSON.parse(element("profile").textContent);
const canvas = element("graph");
const scroller = element("scroller");

const frames = profile.frames.map(([name, object, kind]) => ({
	name, object, kind, folded: name.toLowerCase(), shade: shadeOf(name), matches: false,
}));
const tree = plant(profile.nodes);
const view = { zoomed: ROOT, chosen: ROOT, hovered: null, lines: [], matches: [], colours: null };

const frameOf = node => frames[tree.frame[node]];

// From -1 to 1, by the name alone, so that a function has one colour in every profile.
function shadeOf(name) {
	let hash = 0x811c9dc5;

	for (let i = 0; i < name.length; i++)
		hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
	return (hash >>> 8) % 201 / 100 - 1;
}

function compareFrames(a, b) {
	const compare = (x, y) => (x > y) - (x < y);

	return compare(a.name, b.name) || compare(a.object, b.object) || compare(a.kind, b.kind);
}

// A parent comes before its children. As a link, ROOT stands for none.
function plant(numbers) {
	const count = numbers.length / 3;
	const [parent, frame, depth, firstChild, nextSibling] =
		Array.from({ length: 5 }, () => new Uint32Array(count));
	const self = new Float64Array(count);
	const rank = new Uint32Array(frames.length);

	for (let node = ROOT + 1; node < count; node++) {
		parent[node] = node - numbers[3 * node];
		frame[node] = numbers[3 * node + 1];
		self[node] = numbers[3 * node + 2];
		depth[node] = depth[parent[node]] + 1;
	}
	const total = self.slice();
	const time = Float64Array.from(profile.cpuTimes ?? self);
	for (let node = count - 1; node > ROOT; node--) {
		total[parent[node]] += total[node];
		time[parent[node]] += time[node];
	}

	[...frames.keys()].sort((a, b) => compareFrames(frames[a], frames[b]))
		.forEach((index, position) => rank[index] = position);
	for (const node of [...parent.keys()].slice(1).sort((a, b) => rank[frame[b]] - rank[frame[a]])) {
		nextSibling[node] = firstChild[parent[node]];
		firstChild[parent[node]] = node;
	}
	return { count, parent, frame, depth, firstChild, nextSibling, self, total, time };
}

// Figures

const percent = (part, whole) => (whole ? 100 * part / whole : 0).toFixed(2) + "%";

const duration = nanoseconds => nanoseconds < 1e9 ?
	`${(nanoseconds / 1e6).toFixed(3)} ms` : `${(nanoseconds / 1e9).toFixed(3)} s`;

// In a delta, a frame is as wide as what rose and what fell together.
const isDelta = () => profile.baseline?.measure === "delta";
const figureOf = node => isDelta() ? tree.total[node] - figureBefore(node) :
	(profile.baseline.timed ? tree.time : tree.total)[node] * profile.baseline.now;
const figureBefore = node => profile.baseline.totals[node] * profile.baseline.before;
const changeOf = node => figureOf(node) - figureBefore(node);
const isNoise = node => profile.baseline.withinNoise[node] === "1";

function describeChange(node) {
	const { measure, timed } = profile.baseline;
	const unit = UNITS[measure] ?? (timed ? " s" : "");
	const format = figure => figure.toFixed(measure in UNITS ? 1 : timed ? 3 : profile.baseline.decimals);
	const size = format(Math.abs(changeOf(node)));
	const [before, now] = isDelta() ? ["fell", "rose"] : ["before", "now"];

	return `${format(figureBefore(node))}${unit} ${before}, ${format(figureOf(node))}${unit} ${now}, ` +
	       `change ${changeOf(node) < 0 && +size ? "-" : "+"}${size}` +
	       (measure === "share" ? " points" : unit) + (isNoise(node) ? " (within noise)" : "");
}

function describe(node) {
	const frame = frameOf(node);
	const total = tree.total[node];
	const part = profile.weight ? total / profile.weight : 0;
	const figures = [
		`${percent(total, profile.weight)} total`,
		`${percent(tree.self[node], profile.weight)} self`,
		profile.time ? `${duration(total)} ${profile.time}` :
			`${profile.fixedPeriod ? "" : "~"}${Math.round(part * profile.samples)} ${profile.unit}`,
	];

	if (isDelta())
		figures.splice(0, figures.length, `${percent(total, profile.weight)} of all changes`);
	if (profile.cpu !== null)
		figures.push(`${(tree.time[node] * profile.cpu).toFixed(1)}% of a ` +
			     (profile.time ? "thread" : profile.cpuEstimated ? "CPU (estimate)" : "CPU"));
	if (profile.baseline)
		figures.push(describeChange(node));
	if (view.zoomed !== ROOT && tree.depth[node] > tree.depth[view.zoomed])
		figures.push(`${percent(total, tree.total[view.zoomed])} of the zoom`);
	return {
		name: frame.name,
		origin: frame.object ? `${frame.object} (${KIND_NAMES[frame.kind]})` : "",
		figures: figures.join(", "),
	};
}

// Layout: for each depth, its boxes from left to right. A box without a node is a run of thin ones.

function layOutChildren(box, scale, line) {
	let x = box.x, run = null;

	for (let node = tree.firstChild[box.node]; node !== ROOT; node = tree.nextSibling[node]) {
		const width = tree.total[node] * scale;

		if (width >= THINNEST) {
			line.push({ node, x, width });
			run = null;
		} else {
			if (!run)
				line.push(run = { node: null, x, width: 0, matches: false });
			run.width += width;
			run.matches ||= frameOf(node).matches;
		}
		x += width;
	}
}

function layOut() {
	const width = scroller.clientWidth;
	const scale = width / tree.total[view.zoomed];
	const lines = view.lines = [];

	for (let node = view.zoomed; node !== ROOT; node = tree.parent[node])
		lines.push([{ node, x: 0, width }]);
	lines.push([{ node: ROOT, x: 0, width }]);
	lines.reverse();
	for (;;) {
		const line = [];

		for (const box of lines.at(-1))
			if (box.node !== null)
				layOutChildren(box, scale, line);
		if (!line.length)
			break;
		lines.push(line);
	}
	element("extent").style.height = `${lines.length * LINE}px`;
	paint();
}

const nodesAt = depth => (view.lines[depth] ?? []).map(box => box.node).filter(node => node !== null);
const isDrawn = node => nodesAt(tree.depth[node]).includes(node);

function nodeUnder(event) {
	const line = view.lines[Math.floor((event.offsetY + scroller.scrollTop) / LINE)] ?? [];

	return line.find(box => event.offsetX >= box.x && event.offsetX < box.x + box.width)?.node ?? null;
}

// Painting

function setTheme(dark) {
	document.documentElement.classList.toggle("dark", dark);

	const style = getComputedStyle(document.documentElement);
	const names = ["ink", "rule", "lightness", "saturation", "match", ...Object.keys(KIND_NAMES)];

	view.colours = Object.fromEntries(names.map(name => [name, style.getPropertyValue(`--${name}`)]));
}

function colourOfChange(node) {
	const { rule, saturation, lightness } = view.colours;
	const part = changeOf(node) / figureOf(node);
	const strength = Math.min(0.4 + Math.abs(part), 1.2);

	if (!(Math.abs(part) >= NOTABLE_CHANGE) || isNoise(node))
		return rule;
	return `hsl(${part > 0 ? RED : BLUE}, ${saturation * strength}%, ${+lightness}%)`;
}

function colourOf(box) {
	const { colours } = view;
	const frame = box.node === null ? { matches: box.matches, shade: 0 } : frameOf(box.node);
	const hue = frame.matches ? colours.match : colours[frame.kind];

	if (profile.baseline && box.node !== null && !frame.matches)
		return colourOfChange(box.node);
	if (hue === undefined)
		return colours.rule;
	return `hsl(${+hue + 11 * frame.shade}, ${colours.saturation}%, ` +
	       `${+colours.lightness + 3 * frame.shade}%)`;
}

function paintBox(context, box, y, letterWidth) {
	const gap = box.width > 3 ? 1 : 0;
	const room = Math.floor((box.width - 8) / letterWidth);

	context.fillStyle = colourOf(box);
	context.fillRect(box.x, y, box.width - gap, LINE - 1);
	if (box.node === null)
		return;
	if (room >= 3) {
		const letters = [...frameOf(box.node).name.slice(0, 2 * room + 2)];
		const label = letters.length > room ? [...letters.slice(0, room - 1), "…"] : letters;

		context.fillStyle = view.colours.ink;
		context.fillText(label.join(""), box.x + 4, y + LINE / 2, box.width - 8);
	}
	if (box.node === view.chosen || box.node === view.hovered)
		context.strokeRect(box.x + 0.5, y + 0.5, box.width - gap - 1, LINE - 2);
}

function paint() {
	const { clientWidth: width, clientHeight: height, scrollTop: top } = scroller;
	const context = canvas.getContext("2d");
	const { name, origin, figures } = describe(view.hovered ?? view.chosen);

	canvas.width = width * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = "12px ui-monospace, monospace";
	context.textBaseline = "middle";
	context.strokeStyle = view.colours.ink;

	const letterWidth = context.measureText("m").width;
	for (let depth = Math.floor(top / LINE); depth * LINE < top + height; depth++) {
		context.globalAlpha = depth < tree.depth[view.zoomed] ? 0.55 : 1;
		for (const box of view.lines[depth] ?? [])
			paintBox(context, box, depth * LINE - top, letterWidth);
	}
	element("details").textContent = `${figures}   ${name}   ${origin}`;
}

function hover(node, event) {
	const tooltip = element("tooltip");

	tooltip.hidden = node === null;
	canvas.style.cursor = node === null ? "" : "pointer";
	if (node !== null) {
		tooltip.textContent = Object.values(describe(node)).filter(Boolean).join("\n");
		tooltip.style.left = 0; // so that it is measured with all the room

		const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 4);
		const fitsBelow = event.clientY + 20 + tooltip.offsetHeight < innerHeight;
		const top = event.clientY + (fitsBelow ? 20 : -8 - tooltip.offsetHeight);

		tooltip.style.left = `${Math.max(left, 0)}px`;
		tooltip.style.top = `${Math.max(top, 0)}px`;
	}
	if (node !== view.hovered) {
		view.hovered = node;
		paint();
	}
}

// Actions

function choose(node = view.chosen) {
	const y = tree.depth[node] * LINE;

	view.chosen = node;
	scroller.scrollTop = Math.min(y, Math.max(scroller.scrollTop, y + LINE - scroller.clientHeight));
	hover(null);
	paint();
}

function zoom(node) {
	view.zoomed = node;
	layOut();
	choose(node);
}

// Only a stack's outermost match is kept, so that the stack counts once.
function search(text) {
	const wanted = text.toLowerCase();
	const covered = new Uint8Array(tree.count);
	let weight = 0;

	for (const frame of frames)
		frame.matches = wanted !== "" && frame.kind !== "root" && frame.folded.includes(wanted);
	view.matches = [];
	for (let node = ROOT + 1; node < tree.count; node++) {
		covered[node] = covered[tree.parent[node]];
		if (!covered[node] && frameOf(node).matches) {
			covered[node] = 1;
			view.matches.push(node);
			weight += tree.total[node];
		}
	}
	view.matches.sort((a, b) => tree.total[b] - tree.total[a]);
	element("search").value = text;
	element("matches").textContent = view.matches.length ? `Matches ${percent(weight, profile.weight)}`
							     : wanted && "Nothing matches";
	layOut();
}

// Heaviest first. The zoom moves as far as it must to bring the match into sight.
function nextMatch() {
	const node = view.matches[(view.matches.indexOf(view.chosen) + 1) % view.matches.length];

	if (node === undefined)
		return;
	for (const around of [ROOT, tree.parent[node], node])
		if (!isDrawn(node))
			zoom(around);
	choose(node);
}

function moveSideways(step) {
	const nodes = nodesAt(tree.depth[view.chosen]);

	choose(nodes[nodes.indexOf(view.chosen) + step]);
}

function moveDown() {
	const children = nodesAt(tree.depth[view.chosen] + 1)
		.filter(node => tree.parent[node] === view.chosen);

	choose(children.sort((a, b) => tree.total[b] - tree.total[a])[0]);
}

function reset() {
	search("");
	zoom(ROOT);
	canvas.focus();
}

const KEYS = {
	ArrowUp: () => choose(tree.parent[view.chosen]),
	ArrowDown: moveDown,
	ArrowLeft: () => moveSideways(-1),
	ArrowRight: () => moveSideways(1),
	Enter: () => zoom(view.chosen),
	Backspace: () => zoom(tree.parent[view.zoomed]),
	Escape: reset,
	n: nextMatch,
	"/": () => element("search").select(),
};

const SEARCH_KEYS = {
	Enter: () => { canvas.focus(); nextMatch(); },
	Escape: () => { canvas.focus(); search(""); },
};

function takeKey(event) {
	const action = (event.target === element("search") ? SEARCH_KEYS : KEYS)[event.key];
	const pressesButton = event.key === "Enter" && event.target instanceof HTMLButtonElement;

	if (action && !pressesButton && !event.ctrlKey && !event.metaKey && !event.altKey) {
		event.preventDefault();
		action();
	}
}

function start() {
	const prefersDark = matchMedia("(prefers-color-scheme: dark)");
	const repaintIn = dark => { setTheme(dark); paint(); };

	document.title = element("title").textContent = `ktop: ${profile.host}`;
	element("summary").textContent =
		[profile.summary, profile.shortened, profile.baseline?.summary].filter(Boolean).join("\n");
	document.body.classList.toggle("compared", "baseline" in profile);
	element("filter").textContent = profile.filter;
	element("empty").hidden = tree.count > 1;
	setTheme(prefersDark.matches);
	search(profile.search);

	canvas.onmousemove = event => hover(nodeUnder(event), event);
	canvas.onmouseleave = () => hover(null);
	canvas.onclick = event => nodeUnder(event) === null || zoom(nodeUnder(event));
	scroller.onscroll = () => { hover(null); paint(); };
	document.onkeydown = takeKey;
	prefersDark.onchange = () => repaintIn(prefersDark.matches);
	element("search").oninput = event => search(event.target.value);
	element("reset").onclick = reset;
	element("theme").onclick = () => repaintIn(!document.documentElement.classList.contains("dark"));
	new ResizeObserver(layOut).observe(scroller);
	canvas.focus();
}

start();
