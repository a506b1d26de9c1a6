// What the user has chosen, mirrored in the address. Every value is a string, and "" is the default.

const TIME_KEYS = ["since", "until", "before_since", "before_until"];
const VIEW_KEYS = ["view", "inverted", "widths", "zoom", "function", "object", "search", "sort"];
const ADDRESS_DELAY = 200; // ms; browsers refuse to rewrite the address at the rate of a held key

const state = {};
const stateListeners = []; // called after each change of the state, before the page is drawn
const drawListeners = []; // called after the page is drawn
let addressTimer = null;

function encodeState(keys) {
	return new URLSearchParams(keys.filter(key => state[key]).map(key => [key, state[key]])).toString();
}

// A served page keeps its times in the query, where the server sees them.
function addressOfState() {
	const address = new URL(location.href);

	if (profile.served)
		address.search = encodeState(TIME_KEYS);
	// An address without a fragment means the state that the page was saved with.
	address.hash = encodeState(profile.served ? VIEW_KEYS : [...VIEW_KEYS, ...TIME_KEYS]) ||
		       (profile.state ? "view=flame" : "");
	return address.href;
}

function readAddress() {
	const fragment = new URLSearchParams(location.hash.slice(1) || (profile.state ?? ""));
	const times = profile.served ? new URLSearchParams(location.search) : fragment;

	clearTimeout(addressTimer);
	addressTimer = null;
	for (const key of VIEW_KEYS)
		state[key] = fragment.get(key) ?? "";
	for (const key of TIME_KEYS)
		state[key] = times.get(key) ?? "";
}

function applyState() {
	for (const listener of stateListeners)
		listener();
	draw();
}

function flushAddress() {
	if (addressTimer !== null)
		history.replaceState(null, "", addressOfState());
	clearTimeout(addressTimer);
	addressTimer = null;
}

function changeState(changes) {
	for (const [key, value] of Object.entries(changes))
		state[key] = String(value ?? "");
}

// A step that Back undoes.
function navigate(changes) {
	const before = addressOfState();

	flushAddress();
	changeState(changes);
	if (addressOfState() !== before)
		history.pushState(null, "", addressOfState());
	applyState();
}

// A change too small for a step of its own, such as a typed letter.
function amend(changes) {
	changeState(changes);
	addressTimer ??= setTimeout(flushAddress, ADDRESS_DELAY);
	applyState();
}

// Two objects can have a function of one name. Without `object`, the heavier is meant.
const findFunction = remembered((name, object, { total }) => {
	const named = name ? functions.filter(each => each.name === name && each.index !== ROOT) : [];

	return named.find(each => object && each.object === object) ??
	       named.sort((a, b) => total.weight[b.index] - total.weight[a.index])[0] ?? null;
});

const selectedFunction = () => findFunction(state.function, state.object, sumFunctions(weights));

// The changes that select a function.
function selecting({ index, name, object }) {
	const hasNamesake = functions.some(other => other.name === name && other.index !== index);

	return { function: index === ROOT ? "" : name, object: hasNamesake ? object : "" };
}
