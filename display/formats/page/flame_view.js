// The flame graph of all stacks, from the root or inverted.

const VISIBLE_WIDTH = 4; // pixels; the zoom moves to a match that is narrower,
const REVEALED_WIDTH = 60; // until it is this wide

const hasWidthsBefore = () => Boolean(profile.baseline) && !isDelta();
const widthColumn = () => state.widths === "before" && hasWidthsBefore() ? "before" : "weight";

const plantFlame = remembered((inverted, column) => (inverted ? invertedTree : plainTree)(column));
const flameRoot = () => plantFlame(state.inverted === "1", widthColumn(), weights);

const findZoom = remembered((root, zoom) => {
	try {
		const path = JSON.parse(zoom);

		return Array.isArray(path) ? followPath(root, path) : root;
	} catch {
		return root;
	}
});

const encodeZoom = branch => branch.parent ? JSON.stringify(pathOf(branch)) : "";
const selectingBranch = branch => selecting(functions[branch.frame.func]);

const flame = new Graph(element("graph"), {
	choose: branch => amend(selectingBranch(branch)),
	activate: zoomTo,
	whole: zoomed => zoomed.parent && "the zoom",
});

function zoomTo(branch) {
	flame.chosen = branch;
	navigate({ zoom: encodeZoom(branch), ...selectingBranch(branch) });
}

// The chosen frame is one of the selected function: the one that it was, or else the widest.
function findChosen(root, func) {
	const { chosen, zoomed } = flame;
	const same = chosen && (chosen.plan === root.plan ? chosen : followPath(root, pathOf(chosen)));
	const isSelected = branch => branch.frame.func === (func?.index ?? ROOT);

	if (same && isSelected(same) && flame.isDrawn(same))
		return same;
	if (!func || isSelected(zoomed))
		return zoomed;
	return widest(flame.lines.flatMap((_, depth) => flame.branchesAt(depth).filter(isSelected))) ?? zoomed;
}

function drawFlame() {
	const root = flameRoot(), func = selectedFunction();
	const moved = [state.zoom, state.function, state.inverted].join("\n");

	flame.show(findZoom(root, state.zoom));
	flame.chosen = findChosen(root, func);
	// A new profile alone leaves the graph where the user has scrolled it.
	if (moved !== flame.moved)
		flame.choose(flame.chosen);
	else
		flame.paint();
	flame.moved = moved;
}

function describeFlame() {
	const { chosen } = flame, func = selectedFunction();

	if (func && func.index !== chosen.frame.func)
		return describeFunction(func);

	const description = flame.describe(chosen);
	const { self, total } = sumFunctions(weights), index = chosen.frame.func;

	if (total.weight[index] > chosen.total.weight && !isDelta())
		description.figures += `. In all stacks: ${share(total.weight[index])} total, ` +
				       `${share(self.weight[index])} self`;
	return description;
}

// Chooses a branch that find() gives for a root. The zoom and the widths change as they must.
function revealBranch(find, inverted) {
	const { total } = find(plantFlame(inverted, widthColumn(), weights));
	const column = total[widthColumn()] || !hasWidthsBefore() ? widthColumn() :
		total.weight ? "weight" : "before";
	const root = plantFlame(inverted, column, weights), branch = find(root);
	let zoomed = flame.zoomed;

	if (branch.plan !== zoomed.plan || !flame.isDrawn(branch, VISIBLE_WIDTH)) {
		const fits = (around, width) => widthOf(branch) * flame.width >= widthOf(around) * width;

		zoomed = fits(root, VISIBLE_WIDTH) ? root :
			branchesTo(branch).find(around => fits(around, REVEALED_WIDTH)) ?? branch;
	}

	const changes = {
		inverted: inverted ? "1" : "", widths: column === "before" ? column : "", zoom: encodeZoom(zoomed),
	};
	const moves = Object.entries(changes).some(([key, value]) => state[key] !== value);

	flame.chosen = branch;
	flame.moved = null;
	(moves ? navigate : amend)({ ...changes, ...selectingBranch(branch) });
}

// An inverted graph has functions with self in its first line. The others are shown from the root.
function revealAmong(isWanted, nodes, pick) {
	const { weight, before } = weights.total;
	const firsts = state.inverted !== "1" ? [] :
		childrenOf(flameRoot()).map(({ frame }) => frame.func).filter(isWanted);

	if (firsts.length) {
		const func = pick(firsts);

		revealBranch(root => childrenOf(root).find(({ frame }) => frame.func === func), true);
		return;
	}

	const wide = nodes.filter(node => weight[node] || before[node]);
	const node = pick((wide.length ? wide : nodes).sort(heaviestFirst(weights.total)));

	revealBranch(root => branchOfNode(root, node), false);
}

const flameView = {
	draw: drawFlame,
	describe: describeFlame,
	widget: () => flame,
	back: () => zoomTo(flame.zoomed.parent ?? flame.zoomed),

	nextMatch(step) {
		const { matches, nodes } = currentSearch();

		revealAmong(func => matches[func], nodes, targets => takeTurn(targets, step));
	},

	reveal({ index }) {
		const nodes = [];

		forEachOutermost(node => tree.func[node] === index ? index : -1, node => nodes.push(node));
		revealAmong(func => func === index, nodes, targets => targets[0]);
	},
};
