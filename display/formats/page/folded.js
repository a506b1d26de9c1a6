// Folded stacks, as display/formats/folded.c writes them.

// A name is already escaped text, in which only the separator remains to be escaped.
const foldedName = ({ name, kind }) => name.replaceAll(";", "\\x3b") + (kind === "kernel" ? "_[k]" : "");

function foldedStack(node, names) {
	const path = [];

	for (; node !== ROOT; node = tree.parent[node])
		path.push(tree.frame[node]);
	path.reverse();

	const fields = path.map(frame => names[frame]);
	const firstCode = path.findIndex(frame => isCode(frames[frame]));
	if (profile.sampling.estimated && firstCode >= 0)
		fields.splice(firstCode, 0, "[estimated]");
	return fields.join(";");
}

// Gives a function that takes weights one by one, and gives each its part of `count`. What one
// loses by rounding goes to the next, so that many light stacks keep their sum.
function sharing(count) {
	const [all, whole] = [BigInt(count), BigInt(profile.weight || 1)];
	let weight = 0n, given = 0n;

	return more => {
		const before = given;

		weight += BigInt(more);
		given = (weight * all + whole / 2n) / whole;
		return Number(given - before);
	};
}

function writeFolded(nodes) {
	const { decimals } = profile.sampling;
	const names = frames.map(foldedName);
	const countOf = sharing(decimals ? profile.weight : profile.recorded.ticks);
	const one = 10 ** decimals;
	const stacks = new Map();

	for (const node of nodes) {
		const stack = foldedStack(node, names);

		stacks.set(stack, (stacks.get(stack) ?? 0) + weights.self.weight[node]);
	}
	return new Blob([...stacks.keys()].sort().map(stack => {
		const count = countOf(stacks.get(stack));

		return count ? `${stack} ${(count / one).toFixed(count % one ? decimals : 0)}\n` : "";
	}));
}
