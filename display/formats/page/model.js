// The profile in flat arrays. A node is an index, a parent comes before its children, and no walk
// recurses, so size and depth cost little.

const ROOT = 0; // the first node, frame and function; as a link it stands for none

let profile; // the JSON
let frames; // { name, object, kind, inlined, func }
let functions; // { index, name, object, kind }; inlined or not, a function is one
let tree; // the shape, by node
let weights; // { self, total }, each of them sums by node

const isCode = ({ kind }) => kind !== "root" && kind !== "command" && kind !== "mark";
const isDelta = () => profile.baseline?.measure === "delta";

// Sums are three columns: the weight, its CPU time, and the baseline's amount.
const newSums = count => ({
	weight: new Float64Array(count), time: new Float64Array(count), before: new Float64Array(count),
});
const newSum = () => ({ weight: 0, time: 0, before: 0 });
const isZero = (sums, i) => !sums.weight[i] && !sums.time[i] && !sums.before[i];
const sumAt = (sums, i) => ({ weight: sums.weight[i], time: sums.time[i], before: sums.before[i] });

function addTo(sum, sums, i) {
	sum.weight += sums.weight[i];
	sum.time += sums.time[i];
	sum.before += sums.before[i];
}

function addAt(to, at, sums, i) {
	to.weight[at] += sums.weight[i];
	to.time[at] += sums.time[i];
	to.before[at] += sums.before[i];
}

function readFrames() {
	const groups = new Map();

	functions = [];
	frames = profile.frames.map(([name, object, role, code]) => {
		const inlined = role === "inlined", kind = inlined ? code ?? "user" : role;
		const frame = { name, object, kind, inlined, func: functions.length };
		const group = `${isCode(frame) ? "code" : kind} ${object}`;
		const names = groups.get(group) ?? groups.set(group, new Map()).get(group);
		const known = names.get(name);

		if (known === undefined) {
			names.set(name, frame.func);
			functions.push({ index: frame.func, name, object, kind });
		} else {
			frame.func = known;
		}
		return frame;
	});
}

// In `order`, a node is followed at once by all that it calls: `size` nodes, itself included.
function readTree(numbers) {
	const count = numbers.length / 3;
	const [parent, frame, func, size, order, free] =
		Array.from({ length: 6 }, () => new Uint32Array(count));
	const [firstChild, nextSibling] = [new Uint32Array(count), new Uint32Array(count)];

	size.fill(1);
	for (let node = count - 1; node > ROOT; node--) {
		const caller = parent[node] = node - numbers[3 * node];

		frame[node] = numbers[3 * node + 1];
		func[node] = frames[frame[node]].func;
		size[caller] += size[node];
		nextSibling[node] = firstChild[caller];
		firstChild[caller] = node;
	}
	free[ROOT] = 1;
	for (let node = ROOT + 1; node < count; node++) {
		const place = free[parent[node]];

		order[place] = node;
		free[parent[node]] += size[node];
		free[node] = place + 1;
	}
	tree = { count, parent, frame, func, size, order, firstChild, nextSibling };
}

// Calls visit(node, key) for each node that has no caller, however far up, with the same key. So
// a stack counts once for a key, also in recursion. keyOf() gives a function's index, or -1.
function forEachOutermost(keyOf, visit) {
	const { count, order, size } = tree;
	const coveredUntil = new Uint32Array(functions.length);

	for (let place = 0; place < count; place++) {
		const node = order[place], key = keyOf(node);

		if (key >= 0 && place >= coveredUntil[key]) {
			coveredUntil[key] = place + size[node];
			visit(node, key);
		}
	}
}

function readWeights({ nodes, cpuTimes, baseline }) {
	const self = newSums(tree.count), total = newSums(tree.count);

	for (let node = tree.count - 1; node > ROOT; node--) {
		self.weight[node] = nodes[3 * node + 2];
		self.time[node] = cpuTimes ? cpuTimes[node] : self.weight[node];
		self.before[node] = baseline ? baseline.self[node] : 0;
		addAt(total, node, self, node);
		addAt(total, tree.parent[node], total, node);
	}
	weights = { self, total };
}

function loadProfile(data) {
	profile = data;
	readFrames();
	readTree(profile.nodes);
	readWeights(profile);
}

// Replaces the data, and keeps the state.
function setProfile(data) {
	loadProfile(data);
	draw();
}

// Self and total by function.
const sumFunctions = remembered(({ self, total }) => {
	const sums = { self: newSums(functions.length), total: newSums(functions.length) };
	const { count, func } = tree;

	for (let node = ROOT; node < count; node++)
		addAt(sums.self, func[node], self, node);
	forEachOutermost(node => func[node], (node, key) => addAt(sums.total, key, total, node));
	return sums;
});

// By function: the stacks in which it calls `index` directly, and those in which `index` calls it.
function sumCalls(index) {
	const { func, parent } = tree;
	const sumBy = keyOf => {
		const sums = newSums(functions.length);

		forEachOutermost(keyOf, (node, key) => addAt(sums, key, weights.total, node));
		return sums;
	};

	return {
		callers: sumBy(node => func[node] === index && parent[node] !== ROOT ? func[parent[node]] : -1),
		callees: sumBy(node => func[parent[node]] === index ? func[node] : -1),
	};
}
