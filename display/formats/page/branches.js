// The trees that graphs show. A branch is one frame of a graph, and merges the profile's nodes that
// have its function and its path. Children are made when first asked for, so a tree costs only what
// is drawn of it.
//
// Towards callees, `nodes` are those merged. Towards callers, they are the next callers to be merged,
// and `origins` has for each the node whose sums it carries.

const NO_NODES = [];

const compareText = (a, b) => a === b ? 0 : a < b ? -1 : 1;
const byName = (a, b) => compareText(a.name, b.name) || compareText(a.object, b.object);

function newBranch(plan, parent, frame) {
	return {
		plan, parent, frame, depth: parent ? parent.depth + 1 : 0, total: newSum(),
		nodes: NO_NODES, origins: plan.carried ? NO_NODES : null, children: null,
	};
}

const widthOf = branch => branch.total[branch.plan.column];

function mergeNode(branch, node, origin) {
	const { carried } = branch.plan;

	addTo(branch.total, carried ?? weights.total, origin);
	if (carried && node === ROOT)
		return;
	// Most branches have one node, and a first push would make room for many.
	if (branch.nodes === NO_NODES) {
		branch.nodes = [node];
		branch.origins &&= [origin];
	} else {
		branch.nodes.push(node);
		branch.origins?.push(origin);
	}
}

function childrenOf(branch) {
	if (branch.children)
		return branch.children;

	const { plan, nodes, origins } = branch, { merging } = plan, children = [];
	const childFor = node => {
		const frame = frames[tree.frame[node]];
		let child = merging[frame.func];

		if (child?.parent !== branch)
			children.push(child = merging[frame.func] = newBranch(plan, branch, frame));
		else if (!frame.inlined)
			child.frame = frame;
		return child;
	};

	for (let i = 0; i < nodes.length; i++) {
		if (origins)
			mergeNode(childFor(nodes[i]), tree.parent[nodes[i]], origins[i]);
		else
			for (let node = tree.firstChild[nodes[i]]; node !== ROOT; node = tree.nextSibling[node])
				mergeNode(childFor(node), node, node);
	}
	return branch.children = children.sort(plan.byWidth ? (a, b) => widthOf(b) - widthOf(a) :
		(a, b) => byName(a.frame, b.frame));
}

// `column` of the sums gives the widths. A tree that goes towards callers has the sums `carried`.
function newRoot(func, plan) {
	return newBranch({ ...plan, merging: new Array(functions.length) }, null,
			 { ...functions[func], func });
}

function plainTree(column) {
	const root = newRoot(ROOT, { column });

	mergeNode(root, ROOT, ROOT);
	return root;
}

function invertedTree(column) {
	const root = newRoot(ROOT, { column, carried: weights.self, byWidth: true });

	for (let node = ROOT + 1; node < tree.count; node++)
		if (!isZero(weights.self, node))
			mergeNode(root, node, node);
	return root;
}

// Both start from a stack's outermost call of the function, so that recursion counts once.
function treesAround(func, column) {
	const callers = newRoot(func, { column, carried: weights.total, byWidth: true });
	const callees = newRoot(func, { column, byWidth: true });

	forEachOutermost(node => tree.func[node] === func ? func : -1, node => {
		mergeNode(callers, tree.parent[node], node);
		mergeNode(callees, node, node);
	});
	return { callers, callees };
}

// From below the root down to the branch.
function branchesTo(branch) {
	const line = [];

	for (; branch.parent; branch = branch.parent)
		line.push(branch);
	return line.reverse();
}

// A path is names, with the object where a sibling has the same name.
function pathOf(branch) {
	return branchesTo(branch).map(({ parent, frame: { name, object, func } }) =>
		parent.children.some(({ frame }) => frame.name === name && frame.func !== func) ?
			[name, object] : name);
}

// Goes as far as the tree has the path with any width.
function followPath(root, path) {
	let branch = root;

	for (const step of path) {
		const [name, object] = Array.isArray(step) ? step : [step];
		const child = widest(childrenOf(branch).filter(({ frame }) =>
			frame.name === name && (object ?? frame.object) === frame.object));

		if (!child || !widthOf(child))
			break;
		branch = child;
	}
	return branch;
}

function widest(branches) {
	return branches.reduce((best, each) => widthOf(each) > widthOf(best) ? each : best, branches[0]);
}

// In a plain tree.
function branchOfNode(root, node) {
	const funcs = [];

	for (; node !== ROOT; node = tree.parent[node])
		funcs.push(tree.func[node]);
	return funcs.reduceRight((branch, func) =>
		childrenOf(branch).find(({ frame }) => frame.func === func), root);
}

// Whether the branch matches the search, or any that come from it.
function holdsMatch({ frame, nodes, origins }, { matches, above, below }) {
	return matches[frame.func] === 1 || nodes.some(node => (origins ? above : below)[node]);
}

function describeBranch(branch) {
	const { frame, nodes, origins, total, plan, depth } = branch;
	const self = newSum();

	if (!origins)
		nodes.forEach(node => addTo(self, weights.self, node));
	return {
		name: frame.name,
		origin: describeOrigin(frame),
		figures: !origins ? describeSums(total, self) : describeSums(total, null,
			!depth ? "total" : depth === 1 && plan.carried === weights.self ? "self" : "by this path"),
	};
}
