// A flame graph of a tree of branches, on a canvas that paints only the lines in sight.

const LINE = 18; // pixels
const THINNEST = 1; // a narrower frame is painted together with its narrow neighbours
const MATCH_WIDTH = 3; // of the mark for a match that is too narrow to paint
const LAYOUT_TIME = 8; // ms for lines out of sight, which only give the scroll bar its size
const CALLERS_IN_SIGHT = 6;

function showTooltip(description, event) {
	const tooltip = element("tooltip");

	tooltip.hidden = !description;
	if (!description)
		return;
	tooltip.textContent = Object.values(description).filter(Boolean).join("\n");
	tooltip.style.left = 0; // so that it is measured with all the room

	const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 4);
	const fitsBelow = event.clientY + 20 + tooltip.offsetHeight < innerHeight;
	const top = event.clientY + (fitsBelow ? 20 : -8 - tooltip.offsetHeight);

	tooltip.style.left = `${Math.max(left, 0)}px`;
	tooltip.style.top = `${Math.max(top, 0)}px`;
}

// A box is { branch, x, width }. One without a branch stands for a run of thin ones.
function layOutChildren(box, scale, found, line) {
	let x = box.x, run = null;

	for (const branch of childrenOf(box.branch)) {
		const width = widthOf(branch) * scale;

		if (width >= THINNEST) {
			line.push({ branch, x, width });
			run = null;
		} else if (width > 0) {
			if (!run)
				line.push(run = { branch: null, x, width: 0, marks: [] });
			run.width += width;
			if (found && !(x < run.marks.at(-1) + MATCH_WIDTH) && holdsMatch(branch, found))
				run.marks.push(x);
		}
		x += width;
	}
}

class Graph {
	// `choose` and `activate` take a branch: the keys have moved to it, or it was clicked. `leave` is
	// for a move past the root. A graph that grows `upwards` leaves out its root's line.
	constructor(canvas, { choose, activate, leave, upwards = false, whole }) {
		const [toRoot, fromRoot] = upwards ? ["ArrowDown", "ArrowUp"] : ["ArrowUp", "ArrowDown"];
		const move = branch => {
			if (branch) {
				this.choose(branch);
				choose(branch);
			}
		};

		Object.assign(this, { element: canvas, upwards, whole, lines: [], hovered: null, chosen: null });
		this.extent = canvas.parentElement;
		this.scroller = this.extent.parentElement;
		this.firstDepth = upwards ? 1 : 0;
		this.keys = {
			[toRoot]: () => this.chosen.depth > this.firstDepth ? move(this.chosen.parent) : leave?.(),
			[fromRoot]: () => move(widest(childrenOf(this.chosen).filter(each => this.isDrawn(each)))),
			ArrowLeft: () => move(this.beside(-1)),
			ArrowRight: () => move(this.beside(1)),
			Enter: () => activate(this.chosen),
		};
		bindKeys(canvas, this.keys);
		canvas.onpointermove = event => event.pointerType === "touch" ||
			this.hover(this.branchUnder(event), event);
		canvas.onpointerleave = () => this.hover(null);
		canvas.onclick = event => {
			const branch = this.branchUnder(event);

			if (branch)
				activate(branch);
		};
		this.scroller.onscroll = () => this.refresh();
		this.scroller.addEventListener("wheel", () => this.hover(null), { passive: true });
		new ResizeObserver(() => this.refresh()).observe(this.scroller);
	}

	// How far the root's line is scrolled out of sight.
	get offset() {
		const { scrollTop, scrollHeight, clientHeight } = this.scroller;

		return this.upwards ? scrollHeight - clientHeight - scrollTop : scrollTop;
	}

	set offset(offset) {
		const { scrollHeight, clientHeight } = this.scroller;

		this.scroller.scrollTop = this.upwards ? scrollHeight - clientHeight - offset : offset;
	}

	// The caller sets `chosen` and then calls paint().
	show(zoomed) {
		const width = this.scroller.clientWidth, found = currentSearch();

		if (zoomed !== this.zoomed || width !== this.width || found !== this.found) {
			Object.assign(this, { zoomed, width, found, scale: width / widthOf(zoomed), hovered: null });
			this.lines = [];
			for (let branch = zoomed; branch; branch = branch.parent)
				this.lines.push([{ branch, x: 0, width }]);
			this.lines.reverse();
			this.isComplete = false;
			showTooltip(null);
			this.layOut(0, LAYOUT_TIME);
		} else {
			this.layOut(0);
		}
	}

	// As deep as asked for and as is in sight, and further for `time` ms.
	layOut(depth, time = 0) {
		const { lines, offset } = this, deadline = performance.now() + time;
		const needed = Math.max(depth, offset / LINE) + innerHeight / LINE;

		while (!this.isComplete && (lines.length < needed || performance.now() < deadline)) {
			const line = [];

			for (const box of lines.at(-1))
				if (box.branch)
					layOutChildren(box, this.scale, this.found, line);
			if (line.length)
				lines.push(line);
			this.isComplete = !line.length;
		}
		this.extent.style.height = `${(lines.length - this.firstDepth) * LINE}px`;
		if (this.upwards)
			this.offset = offset;
	}

	// After a scroll or a change of size. A hidden graph may be of an earlier profile.
	refresh() {
		const { painted, scroller: { clientWidth: width, clientHeight: height } } = this;

		if (!painted || !width ||
		    (width === this.width && height === painted.height && this.offset === painted.offset))
			return;
		// The browser keeps the top in place when the height changes.
		if (this.upwards && height !== painted.height)
			this.offset = painted.offset;
		this.show(this.zoomed);
		this.paint();
	}

	isDrawn(branch, least = THINNEST) {
		const [inner, outer] = branch.depth > this.zoomed.depth ? [branch, this.zoomed] : [this.zoomed, branch];
		let above = inner;

		while (above.depth > outer.depth)
			above = above.parent;
		return above === outer && (outer === branch || widthOf(branch) * this.scale >= least);
	}

	branchesAt(depth) {
		return (this.lines[depth] ?? []).map(box => box.branch).filter(Boolean);
	}

	beside(step) {
		const branches = this.branchesAt(this.chosen.depth);

		return branches[branches.indexOf(this.chosen) + step];
	}

	branchUnder({ offsetX: x, offsetY }) {
		const y = this.upwards ? this.scroller.clientHeight - offsetY : offsetY;
		const line = this.lines[Math.floor((y + this.offset) / LINE) + this.firstDepth] ?? [];

		return line.find(box => x >= box.x && x < box.x + box.width)?.branch ?? null;
	}

	// Scrolls as little as it must. A zoomed frame gets room for what it calls, under a few callers.
	choose(branch) {
		const height = this.scroller.clientHeight, y = (branch.depth - this.firstDepth) * LINE;
		const above = Math.min(CALLERS_IN_SIGHT * LINE, height / 3);
		const below = branch === this.zoomed ? height / 2 : LINE;

		this.chosen = branch;
		this.layOut(branch.depth);
		this.offset = Math.min(y - above, Math.max(this.offset, y + below - height));
		this.hover(null);
		this.paint();
	}

	describe(branch) {
		const description = describeBranch(branch), whole = this.whole(this.zoomed);

		if (whole && branch.depth > this.zoomed.depth)
			description.figures += `, ${percent(widthOf(branch), widthOf(this.zoomed))} of ${whole}`;
		return description;
	}

	hover(branch, event) {
		showTooltip(branch && this.describe(branch), event);
		this.element.style.cursor = branch ? "pointer" : "";
		if (branch !== this.hovered) {
			this.hovered = branch;
			this.paint();
		}
	}

	paintBox(context, { branch, x, width }, y, letterWidth) {
		const gap = width > 3 ? 1 : 0, room = Math.floor((width - 8) / letterWidth);

		// The callers of the zoomed frame are paler, but not their names.
		context.globalAlpha = !branch || branch.depth < this.zoomed.depth ? 0.5 : 1;
		context.fillStyle = branch ? colourOf(branch, this.found) : colours.rule;
		context.fillRect(x, y, width - gap, LINE - 1);
		context.globalAlpha = 1;
		if (!branch)
			return;
		if (room >= 3) {
			const letters = [...branch.frame.name.slice(0, 2 * room + 2)];
			const label = letters.length > room ? [...letters.slice(0, room - 1), "…"] : letters;

			context.fillStyle = colours.ink;
			context.fillText(label.join(""), x + 4, y + LINE / 2 - 1, width - 8);
		}

		const isChosen = branch === this.chosen && this.showsChosen, thickness = isChosen ? 2 : 1;

		if (isChosen || branch === this.hovered || (gap && branch.frame.func === this.selected)) {
			context.globalAlpha = isChosen || branch === this.hovered ? 1 : 0.55;
			context.lineWidth = thickness;
			context.strokeRect(x + thickness / 2, y + thickness / 2,
					   Math.max(width - gap - thickness, 0), LINE - 1 - thickness);
		}
	}

	paint() {
		const { element: canvas, width, offset } = this, height = this.scroller.clientHeight;
		const context = canvas.getContext("2d");

		this.painted = { height, offset };
		this.selected = selectedFunction()?.index;
		this.showsChosen = currentView().widget() === this;
		canvas.width = width * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		canvas.style.width = `${width}px`;
		canvas.style.height = `${height}px`;
		context.scale(devicePixelRatio, devicePixelRatio);
		context.font = "12px ui-monospace, monospace";
		context.textBaseline = "middle";
		context.strokeStyle = colours.ink;

		const letterWidth = context.measureText("m").width;
		for (let row = Math.max(Math.floor(offset / LINE), 0); row * LINE < offset + height; row++) {
			const line = this.lines[row + this.firstDepth] ?? [];
			const y = this.upwards ? height + offset - (row + 1) * LINE : row * LINE - offset;

			for (const box of line)
				this.paintBox(context, box, y, letterWidth);
			context.globalAlpha = 1;
			context.fillStyle = `hsl(${colours.match}, 80%, 55%)`;
			for (const x of line.flatMap(box => box.marks ?? []))
				context.fillRect(Math.min(x, width - MATCH_WIDTH), y, MATCH_WIDTH, LINE - 1);
		}
	}
}
