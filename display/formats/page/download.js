// Saves what is shown. pprof and folded get the stacks of the zoom, whole. A page gets all stacks
// of the range, so that its shares stay the same, and opens as this one is.

// Taken before anything is drawn into the document.
const blankPage = document.documentElement.cloneNode(true);

// The stacks that are shown: `nodes` are where they end. `name` is the frame that chose them, if any.
function shownStacks() {
	const { count, parent, func } = tree;
	const shown = new Uint8Array(count);
	const focus = viewName() === "callers" && selectedFunction();
	const zoomed = viewName() === "flame" && flame.zoomed.parent && flame.zoomed;
	const takesCallees = !zoomed?.origins;
	const nodes = [];

	if (focus)
		func.forEach((each, node) => shown[node] = each === focus.index);
	else if (zoomed)
		(zoomed.origins ?? zoomed.nodes).forEach(node => shown[node] = 1);
	else
		shown[ROOT] = 1;
	for (let node = ROOT + 1; node < count; node++) {
		if (takesCallees)
			shown[node] |= shown[parent[node]];
		if (shown[node] && (weights.self.weight[node] || weights.self.time[node]))
			nodes.push(node);
	}
	return { nodes, name: focus?.name ?? zoomed?.frame?.name };
}

function writePage() {
	const page = blankPage.cloneNode(true);
	const policy = page.querySelector("meta[http-equiv]");
	const data = { ...profile, served: undefined, state: encodeState(VIEW_KEYS) || undefined };

	// A served timeline has no stacks to go with it.
	if (profile.served)
		data.timeline = undefined;
	policy.content = policy.content.split("; ").filter(rule => !rule.startsWith("connect-src")).join("; ");
	page.querySelector("#profile").textContent = JSON.stringify(data).replaceAll("<", "\\u003c");
	return new Blob(["<!DOCTYPE html>\n", page.outerHTML, "\n"]);
}

// As in ktop-shop-20261224T031000Z-60s-parse.pb.gz. It is never the name of a file of --record,
// which a recorder may delete.
function downloadName(zoomName, ending) {
	const { program, host, start, end } = profile;
	const plain = text => text?.replace(/[^\w.-]+/g, "_").slice(0, 40).replace(/^[_.-]+|[_.-]+$/g, "");
	const times = start === undefined ? [] :
		[textOfTime(start).replace(/[-:]|\.\d+/g, ""), `${Math.max(Math.round((end - start) / 1000), 1)}s`];
	const subject = program ?? (host === "[unknown]" ? "profile" : host);

	return ["ktop", plain(subject), ...times, plain(zoomName)].filter(Boolean).join("-") + ending;
}

function describeFilter(zoomName) {
	const filter = profile.filter.replace(/^filter: */, "");

	return [filter, zoomName && `zoomed to ${zoomName}`].filter(Boolean).join("  ");
}

const DOWNLOADS = {
	pprof: { ending: ".pb.gz", write: ({ nodes, name }) => writePprof(nodes, describeFilter(name)) },
	folded: { ending: ".folded", write: ({ nodes }) => writeFolded(nodes) },
	page: { ending: ".html", write: writePage },
};

async function download({ ending, write }) {
	const stacks = shownStacks(), name = downloadName(stacks.name, ending);
	// With no type of its own, a browser might add to the name's ending.
	const file = new Blob([await write(stacks)], { type: "application/octet-stream" });
	const link = make("a", { href: URL.createObjectURL(file), download: name });

	element("downloads").close();
	link.click();
	setTimeout(() => URL.revokeObjectURL(link.href), MINUTE);
}

function offerDownloads() {
	const { nodes, name } = shownStacks();
	const weight = nodes.reduce((sum, node) => sum + weights.self.weight[node], 0);

	element("download-range").textContent = describeTimes(profile);
	element("download-stacks").textContent = isDelta() ? "A delta can be saved only as a page." :
		`pprof and folded get ${name ? `the stacks of ${name}` : "all stacks shown"}: ${share(weight)}` +
		(profile.baseline ? ", without those of before." : ".");
	element("download-pprof").disabled = element("download-folded").disabled = isDelta() || !nodes.length;
	element("downloads").showModal();
}

function startDownload() {
	element("download").onclick = offerDownloads;
	element("download-close").onclick = () => element("downloads").close();
	for (const [name, format] of Object.entries(DOWNLOADS))
		element(`download-${name}`).onclick = () => download(format);
}
