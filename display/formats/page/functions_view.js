// The table of functions, beside the direct callers and callees of the selected one.

// A column of figures has value(row) to sort by, largest first, and one of text has compare(a, b).
function shareColumn(key, title, sums) {
	return {
		key, title, className: "figure",
		value: row => sums.weight[row],
		fill(cell, row) {
			cell.textContent = sums.weight[row] ? share(sums.weight[row]) : "";
			cell.style.setProperty("--bar", `${100 * sums.weight[row] / profile.weight}%`);
		},
	};
}

function sideColumn(key, title, sums, figureOf) {
	const value = row => figureOf(sumAt(sums, row));

	return {
		key, title, className: "figure minor", value,
		fill: (cell, row) => cell.textContent = value(row) ? formatFigure(value(row)) : "",
	};
}

function changeColumn(key, title, sums) {
	return {
		key, title, className: "figure",
		value: row => Math.abs(changeOf(sumAt(sums, row))),
		fill(cell, row) {
			const sum = sumAt(sums, row);

			cell.textContent = isZero(sums, row) ? "" : (isNoise(sum) ? "~" : "") + formatChange(sum);
			cell.className += ` ${isNoise(sum) ? "noise" : trendOf(sum)}`;
		},
	};
}

function figureColumns(key, title, sums) {
	const [before, now] = sideNames();
	const named = side => title ? `${title} ${side}` : side[0].toUpperCase() + side.slice(1);

	return !profile.baseline ? [shareColumn(key, title, sums)] : [
		sideColumn(`${key}_before`, named(before), sums, figureBefore),
		sideColumn(key, named(now), sums, figureNow),
		changeColumn(key === "self" ? "change" : `${key}_change`, named("change"), sums),
	];
}

const nameColumn = title => ({
	key: "name", title, className: "name",
	compare: (a, b) => byName(functions[a], functions[b]),
	fill(cell, row) {
		const { name, kind } = functions[row];
		const presence = presenceOf(sumAt(sumFunctions(weights).total, row));

		cell.title = name;
		cell.append(make("i", { className: isCode(functions[row]) ? kind : "level" }), make("span", {}, name));
		if (presence)
			cell.append(make("em", {}, presence));
	},
});

const objectColumn = {
	key: "object", title: "Object", className: "object minor",
	compare: (a, b) => compareText(functions[a].object, functions[b].object),
	fill: (cell, row) => cell.textContent = cell.title = functions[row].object,
};

// What the share of self is in time or in percent of a CPU, where the profile tells that.
function amountColumns({ weight, time }) {
	const [title, amounts, format] = profile.time ? ["Self time", weight, duration] :
		[profile.cpuEstimated ? "Self ~CPU" : "Self CPU", time, amount => `${(amount * profile.cpu).toFixed(1)}%`];

	return profile.baseline || (!profile.time && profile.cpu === null) ? [] : [{
		key: "amount", title, className: "amount minor",
		value: row => amounts[row],
		fill: (cell, row) => cell.textContent = amounts[row] ? format(amounts[row]) : "",
	}];
}

const functionColumns = remembered(({ self, total }) => [
	...figureColumns("self", "Self", self), ...figureColumns("total", "Total", total), ...amountColumns(self),
	nameColumn("Function"), objectColumn,
]);

// `state.sort` is a column's key, with a minus for the opposite of its usual order.
function currentOrder() {
	const columns = functionColumns(sumFunctions(weights));
	const withKey = wanted => columns.find(({ key }) => key === wanted);

	return {
		column: withKey(state.sort.replace(/^-/, "")) ?? withKey("change") ?? columns[0],
		reversed: state.sort.startsWith("-"),
	};
}

function sortRows(rows, { value, compare }, tieBreak) {
	const values = new Float64Array(functions.length);

	for (const row of value ? rows : [])
		values[row] = value(row);
	return rows.sort((a, b) => (compare ? compare(a, b) : values[b] - values[a]) || tieBreak(a, b));
}

// A process or a mark has a row only if it has self, or is searched for.
const functionRows = remembered(({ self, total }, found, column, reversed) => {
	const listed = found?.list ?? functions.filter(func =>
		!isZero(isCode(func) ? total : self, func.index));
	const rows = sortRows(listed.map(({ index }) => index), column, heaviestFirst(total));

	return reversed ? rows.reverse() : rows;
});

const functionTable = new Table(element("functions"), {
	choose: row => amend(selecting(functions[row])),
	click: row => navigate(selecting(functions[row])),
	activate: () => navigate({ view: "callers" }),
	sort(key) {
		const { column, reversed } = currentOrder();

		sortBy(key === column.key && !reversed ? `-${key}` : key);
	},
});

function sortBy(sort) {
	functionTable.element.scrollTop = 0;
	navigate({ sort });
}

function sortByNext() {
	const { columns } = functionTable;

	sortBy(columns[(columns.indexOf(currentOrder().column) + 1) % columns.length].key);
}

const [callerTable, calleeTable] = ["callers", "callees"].map(id => {
	const select = row => navigate(selecting(functions[row]));

	return new Table(element(id), {
		choose() {}, activate: select, click: row => { select(row); focusView(); },
	});
});

const listCalls = remembered(func => {
	const { callers, callees } = sumCalls(func?.index ?? -1);
	const none = newSums(0);

	for (const [table, title, sums] of [[callerTable, "Called by", callers], [calleeTable, "Calls", callees]]) {
		const columns = figureColumns("total", profile.baseline ? "" : "Total", func ? sums : none);
		const rows = functions.filter(({ index }) => !isZero(sums, index)).map(({ index }) => index);

		table.show([...columns, nameColumn(title)], sortRows(rows, columns.at(-1), heaviestFirst(sums)));

		// A new profile numbers its functions anew, and the user's place in the list stays.
		const wasAt = func && table.listed && !byName(table.listed.func, func) &&
			      table.listed.functions[table.chosen];

		table.chosen = wasAt ? rows.find(row => !byName(functions[row], wasAt)) : null;
		table.listed = func && { func, functions };
	}
});

// Without a selection, the first row stands for it.
function shownFunction() {
	const { column, reversed } = currentOrder();

	return selectedFunction() ??
	       functions[functionRows(sumFunctions(weights), currentSearch(), column, reversed)[0]] ?? null;
}

// The whole has the longest figure, and no figure may be cut short.
function figureLetters() {
	const whole = sumAt(weights.total, ROOT);

	if (!profile.baseline)
		return share(profile.weight).length;
	return formatChange(newSum()).length - formatFigure(0).length + "~".length +
	       formatFigure(Math.max(figureNow(whole), figureBefore(whole))).length;
}

function drawFunctions() {
	const sums = sumFunctions(weights), { column, reversed } = currentOrder(), func = shownFunction();
	const moved = `${state.function}\n${state.object}`;

	element("functions-view").style.setProperty("--letters", figureLetters());
	functionTable.show(functionColumns(sums), functionRows(sums, currentSearch(), column, reversed));
	functionTable.showOrder(column.key, Boolean(column.compare) !== reversed);
	functionTable.chosen = func?.index;
	if (moved !== functionTable.moved)
		functionTable.choose(functionTable.chosen);
	else
		functionTable.paint();
	functionTable.moved = moved;
	listCalls(func, weights);
	callerTable.paint();
	calleeTable.paint();
}

const functionsView = {
	draw: drawFunctions,
	describe: () => describeFunction(shownFunction() ?? functions[ROOT]),
	widget: () => functionTable,
	nextMatch: step => amend(selecting(functions[takeTurn(functionTable.rows, step)])),
};
