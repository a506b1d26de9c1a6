// Finds the functions that `state.search` means, and lists them under the search box.

const NAMES_LISTED = 12;
const PATTERN_SIGNS = /[\\^$|*+?.[({]/;

const foldNames = remembered(all => all.map(({ name }) => name.toLowerCase()));

// Names are full of a pattern's signs, as in (*T).Close, so text that a name contains is only text.
function matchFunctions(text, total) {
	const those = test => functions.filter(func =>
		func.index !== ROOT && !isZero(total, func.index) && test(func));
	const folded = foldNames(functions), wanted = text.toLowerCase();

	if (/^".+"$/s.test(text))
		return { list: those(({ name }) => name === text.slice(1, -1) || name === text) };

	const list = those(({ index }) => folded[index].includes(wanted));

	// Brackets or dots alone are far more often a name, such as [unknown], that is not here.
	if (list.length || !PATTERN_SIGNS.test(text) || /^\[[^\]]*\]?$|^[\w.]*$/.test(text))
		return { list };
	try {
		const test = compilePattern(text);

		return { list: those(({ name }) => test(name)), isPattern: true };
	} catch (error) {
		if (!(error instanceof SyntaxError))
			throw error;
		return { list: [], problem: error.message };
	}
}

// By node: `below` if it or something that it calls matches, and `above` likewise for its callers.
function spreadMatches(matches) {
	const { count, parent, func } = tree;
	const [below, above] = [new Uint8Array(count), new Uint8Array(count)];

	for (let node = ROOT + 1; node < count; node++)
		above[node] = above[parent[node]] | matches[func[node]];
	for (let node = count - 1; node > ROOT; node--) {
		below[node] |= matches[func[node]];
		below[parent[node]] |= below[node];
	}
	return { below, above };
}

const heaviestFirst = ({ weight, before }) => (a, b) => weight[b] - weight[a] || before[b] - before[a];

const runSearch = remembered((text, { total }) => {
	if (!text)
		return null;

	const totals = sumFunctions(weights).total;
	const found = matchFunctions(text, totals);
	const matches = new Uint8Array(functions.length), sum = newSum(), nodes = [];

	for (const { index } of found.list)
		matches[index] = 1;
	forEachOutermost(node => matches[tree.func[node]] - 1, node => {
		addTo(sum, total, node);
		nodes.push(node);
	});

	const sorted = found.list.map(({ index }) => index).sort(heaviestFirst(totals)).map(i => functions[i]);
	const list = sorted.filter(({ name }) => name === text).concat(sorted.filter(({ name }) => name !== text));

	return { ...found, ...spreadMatches(matches), list, matches, sum, nodes };
});

// Null without a search. `list` begins with the name as typed, and goes on by total.
// `nodes` has each stack's outermost match, and `sum` their weight.
const currentSearch = () => runSearch(state.search.trim(), weights);

const turnOf = remembered(() => ({ place: null }));

// The next of a search's targets, or with a step of -1 the previous.
function takeTurn(targets, step) {
	const turn = turnOf(state.search);

	turn.place = ((turn.place ?? (step > 0 ? -1 : 0)) + step + targets.length) % targets.length;
	return targets[turn.place];
}

function describeSearch({ list, sum, isPattern, problem }) {
	if (problem)
		return `No name contains this, and it fails as a pattern: ${problem}`;
	if (!list.length)
		return "Nothing matches";
	return `${counted(list.length, "name matches", "names match")}${isPattern ? " the pattern" : ""}: ` +
	       (profile.baseline ? describeChange(sum) : share(sum.weight));
}

function matchButton(func) {
	const total = sumAt(sumFunctions(weights).total, func.index);
	const figure = profile.baseline ? `${formatChange(total)} ${presenceOf(total)}`.trim() : share(total.weight);

	return make("button", { title: `${func.name} ${func.object}`, onclick: () => currentView().reveal(func) },
		    make("span", {}, func.name), " ", make("b", {}, figure));
}

// The table of functions lists the matches itself.
const listMatches = remembered((found, inTable) => {
	const list = inTable ? [] : found?.list ?? [];
	const more = list.length - NAMES_LISTED;

	element("found").hidden = !found;
	element("matches").textContent = found ? describeSearch(found) : "";
	element("matching").replaceChildren(...list.slice(0, NAMES_LISTED).map(matchButton));
	if (more > 0)
		element("matching").append(make("button", { onclick: () => navigate({ view: "functions" }) },
						`${more.toLocaleString("en")} more…`));
});

function drawSearch() {
	turnOf(state.search); // another text starts from the first again
	if (element("search").value !== state.search)
		element("search").value = state.search;
	listMatches(currentSearch(), state.view === "functions");
}

function startSearch() {
	const box = element("search");

	// Back undoes a search as a whole.
	box.oninput = () => (state.search && box.value ? amend : navigate)({ search: box.value });
	bindKeys(box, {
		Enter: () => { focusView(); nextMatch(1); },
		Escape: () => { focusView(); navigate({ search: "" }); },
	});
}

function nextMatch(step) {
	if (currentSearch()?.list.length)
		currentView().nextMatch(step);
}
