// A table of functions that makes only the rows in sight.

const ROW = 22; // pixels, as in style.css

// A row is a function's index. A column is { key, title, className, fill(cell, row) }.
class Table {
	// `choose`, `click` and `activate` take a row: the keys have moved to it, or it got a click or Enter.
	constructor(container, { choose, click, activate, sort }) {
		const page = () => Math.max(Math.floor(container.clientHeight / ROW) - 2, 1);
		const moveTo = place => {
			const row = this.rows[Math.max(Math.min(place, this.rows.length - 1), 0)];

			if (row !== undefined) {
				this.choose(row);
				choose(row);
			}
		};
		const move = step => moveTo(this.rows.indexOf(this.chosen) + step);

		Object.assign(this, { element: container, sort, click, rows: [], columns: [], chosen: null });
		this.head = make("div", { className: "head", role: "row" });
		this.body = make("div", { className: "body", role: "rowgroup" });
		container.append(this.head, this.body);
		this.keys = {
			ArrowUp: () => move(-1),
			ArrowDown: () => move(1),
			PageUp: () => move(-page()),
			PageDown: () => move(page()),
			Home: () => moveTo(0),
			End: () => moveTo(Infinity),
			// On a column's title, Enter sorts.
			Enter: event => !this.head.contains(event.target) && this.rows.includes(this.chosen) &&
				activate(this.chosen),
		};
		bindKeys(container, this.keys);
		container.onscroll = () => this.paint();
		new ResizeObserver(() => this.paint()).observe(container);
	}

	// The caller then calls paint() or choose().
	show(columns, rows) {
		if (columns !== this.columns)
			this.head.replaceChildren(...columns.map(({ key, title, className }) =>
				make("div", { className, role: "columnheader" }, !this.sort ? title :
					make("button", { id: `sort-${key}`, onclick: () => this.sort(key) }, title))));
		Object.assign(this, { columns, rows });
		this.element.ariaRowCount = rows.length + 1;
		this.body.style.height = `${rows.length * ROW}px`;
	}

	showOrder(key, ascending) {
		this.columns.forEach((column, i) => this.head.children[i].ariaSort =
			column.key !== key ? null : ascending ? "ascending" : "descending");
	}

	choose(row) {
		const { element: container } = this, y = this.rows.indexOf(row) * ROW;
		const room = container.clientHeight - this.head.offsetHeight;

		this.chosen = row;
		if (y >= 0)
			container.scrollTop = Math.min(y, Math.max(container.scrollTop, y + ROW - room));
		this.paint();
	}

	makeRow(row, place) {
		const line = make("div", {
			role: "row", id: `${this.element.id}-${place}`, ariaRowIndex: place + 2,
			ariaSelected: row === this.chosen, onclick: () => this.click(row),
		});

		for (const { className, fill } of this.columns)
			fill(line.appendChild(make("div", { className, role: "gridcell" })), row);
		line.style.top = `${place * ROW}px`;
		if (row === this.chosen)
			this.element.setAttribute("aria-activedescendant", line.id);
		return line;
	}

	// A hidden table may be of an earlier profile.
	paint() {
		const { scrollTop, clientHeight } = this.element, first = Math.floor(scrollTop / ROW);
		const rows = clientHeight ? this.rows.slice(first, first + Math.ceil(clientHeight / ROW) + 1) : [];

		this.element.removeAttribute("aria-activedescendant");
		this.body.replaceChildren(...rows.map((row, i) => this.makeRow(row, first + i)));
	}
}
