// The selected function between two graphs: all its callers above, and all that it calls below.

const [callerGraph, calleeGraph] = [true, false].map(upwards =>
	new Graph(element(upwards ? "callers-graph" : "callees-graph"), {
		upwards,
		choose: drawDetails,
		activate: branch => navigate(selectingBranch(branch)),
		leave: () => enterGraph(upwards ? calleeGraph : callerGraph),
		whole: () => "the function",
	}));
let activeGraph = calleeGraph;

function enterGraph(graph) {
	if (graph.chosen.depth >= graph.firstDepth)
		graph.element.focus();
}

// A function that has vanished has only the widths of before, and a new one only those of now.
const plantAround = remembered((func, column) => {
	const total = sumAt(sumFunctions(weights).total, func.index);
	const drawn = total[column] || !hasWidthsBefore() ? column : total.weight ? "weight" : "before";

	return treesAround(func.index, drawn);
});

function drawCallers() {
	const func = shownFunction() ?? functions[ROOT];
	const { callers, callees } = plantAround(func, widthColumn(), weights);
	const isSame = calleeGraph.zoomed && !byName(calleeGraph.zoomed.frame, func);

	element("callers-title").textContent = "Callers are above the function, and callees below." +
		(callees.plan.column === "before" ? " The widths are those of before." : "");
	for (const [graph, root] of [[callerGraph, callers], [calleeGraph, callees]]) {
		graph.show(root);
		graph.chosen = isSame ? followPath(root, pathOf(graph.chosen)) : root;
		if (graph.chosen.depth < graph.firstDepth)
			graph.chosen = widest(graph.branchesAt(graph.firstDepth)) ?? root;
		if (!isSame)
			graph.offset = 0;
	}
	if (!isSame && document.activeElement === callerGraph.element)
		calleeGraph.element.focus();
	callerGraph.paint();
	calleeGraph.paint();
}

for (const graph of [callerGraph, calleeGraph])
	graph.element.onfocus = () => {
		if (graph === activeGraph)
			return;
		activeGraph = graph;
		callerGraph.paint();
		calleeGraph.paint();
		drawDetails();
	};

const callersView = {
	draw: drawCallers,
	describe: () => activeGraph.describe(activeGraph.chosen),
	widget: () => activeGraph,
	nextMatch: step => amend(selecting(takeTurn(currentSearch().list, step))),
	reveal: func => navigate(selecting(func)),
};
