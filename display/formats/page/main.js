// Joins the views to the state, the buttons and the keys.

// A view has draw(), describe() for the footer, the widget() that takes the keys, nextMatch(step),
// and maybe reveal(func) and back().
const VIEWS = new Map([["flame", flameView], ["functions", functionsView], ["callers", callersView]]);

const viewName = () => VIEWS.has(state.view) ? state.view : "flame";
const currentView = () => VIEWS.get(viewName());
const focusView = () => currentView().widget().element.focus({ preventScroll: true });

function drawDetails() {
	const { name, origin, figures } = currentView().describe();

	element("chosen").textContent = name;
	element("origin").textContent = origin;
	element("figures").textContent = figures;
}

function drawButtons() {
	for (const name of VIEWS.keys())
		element(`view-${name}`).ariaPressed = name === viewName();
	element("invert").hidden = viewName() !== "flame";
	element("invert").ariaPressed = state.inverted === "1";
	element("widths").hidden = viewName() === "functions" || !hasWidthsBefore();
	element("widths").ariaPressed = widthColumn() === "before";
}

function draw() {
	const losesFocus = [...VIEWS.keys()].some(name =>
		name !== viewName() && element(`${name}-view`).contains(document.activeElement));

	drawContext(profile);
	drawKey(profile);
	drawButtons();
	drawSearch();
	element("empty").hidden = !isZero(weights.total, ROOT);
	for (const name of VIEWS.keys())
		element(`${name}-view`).hidden = name !== viewName();
	showTooltip(null);
	currentView().draw();
	drawDetails();
	if (losesFocus)
		focusView();
	for (const listener of drawListeners)
		listener();
}

// The selection comes into sight in the new view.
function showView(name) {
	flame.moved = functionTable.moved = null;
	navigate({ view: name === "flame" ? "" : name });
}

const invert = () => navigate({ view: "", inverted: state.inverted === "1" ? "" : "1", zoom: "" });
const swapWidths = () => hasWidthsBefore() && navigate({ widths: state.widths ? "" : "before" });
const reset = () => navigate({ zoom: "", search: "", function: "", object: "" });

const KEYS = {
	1: () => showView("flame"),
	2: () => showView("functions"),
	3: () => showView("callers"),
	i: invert,
	w: swapWidths,
	s: () => viewName() === "functions" && sortByNext(),
	n: () => nextMatch(1),
	N: () => nextMatch(-1),
	t: () => timelineCanvas.focus(),
	d: offerDownloads,
	Backspace: () => currentView().back?.(),
	Escape: reset,
	"/": () => element("search").select(),
	"?": () => element("help").showModal(),
};

// The view gets the keys that the element with the focus has no use for.
function takeKey(event) {
	const { keys } = currentView().widget();
	const isTaken = event.target.closest("input, select, dialog") ||
			(event.key === "Enter" && event.target.closest("button, summary, a"));

	if (isTaken || event.defaultPrevented || !isPlainKey(event))
		return;
	if (Object.hasOwn(KEYS, event.key)) {
		event.preventDefault();
		KEYS[event.key]();
	} else if (Object.hasOwn(keys, event.key) && !event.target.closest(".table")) {
		event.preventDefault();
		focusView();
		keys[event.key](event);
	}
}

// A button that the mouse has pressed must not keep the focus, or Enter would press it again.
function returnFocus(event) {
	if (event.detail && event.target.closest("button, summary") && !document.querySelector("dialog[open]"))
		focusView();
}

function start() {
	loadProfile(JSON.parse(element("profile").textContent));
	readAddress();
	startColours();
	startSearch();
	startTime();
	startDownload();
	for (const name of VIEWS.keys())
		element(`view-${name}`).onclick = () => showView(name);
	element("invert").onclick = invert;
	element("widths").onclick = swapWidths;
	element("reset").onclick = reset;
	element("show-help").onclick = KEYS["?"];
	element("close-help").onclick = () => element("help").close();
	document.addEventListener("keydown", takeKey);
	document.addEventListener("click", returnFocus);
	addEventListener("popstate", () => { readAddress(); applyState(); });
	applyState();
	focusView();
}

start();
