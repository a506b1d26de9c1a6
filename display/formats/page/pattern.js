// Regular expressions that take time in step with the text. The browser's own backtrack, so that
// (a+)+$ would hang the page; here they test only single characters. A pattern becomes an NFA, and
// the states of its DFA are made as names reach them.

const PATTERN_LENGTH_MAX = 500;
const PATTERN_STATES_MAX = 2000;
const PATTERN_WORK_MAX = 500000; // NFA states visited for one search
const [NAME_START, NAME_END] = [0x10000, 0x10001]; // read like characters, for ^ and $
const PATTERN_TOKEN = /\\x[\da-f]{2}|\\u[\da-f]{4}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?.?|\{\d+(?:,\d*)?\}|./gis;
const REPEATS = new Map([["*", [0, Infinity]], ["+", [1, Infinity]], ["?", [0, 1]]]);

function refusePattern(reason) {
	throw new SyntaxError(reason);
}

function repeatOf(token = "") {
	const [, least, comma, most] = /^\{(\d+)(,?)(\d*)\}$/.exec(token) ?? [];

	return least ? [+least, most ? +most : comma ? Infinity : +least] : REPEATS.get(token);
}

function characterTest(token) {
	if (token === "^" || token === "$")
		return code => code === (token === "^" ? NAME_START : NAME_END);
	if (/^(\\[bBkpP1-9]$|\(\?)/.test(token))
		refusePattern(`${token} is not supported`);
	if (token === "[" || token === "\\" || repeatOf(token))
		refusePattern(`${token} is out of place`);

	let expression;
	try {
		expression = new RegExp(token, "is");
	} catch {
		refusePattern(`${token} is not valid`);
	}
	return code => code < NAME_START && expression.test(String.fromCharCode(code));
}

// Each part of a pattern is parsed to a function that puts the part's states before a given one.
// A state is { test, next }, { choices } or the one that { accepts }.
function parsePattern(text) {
	const tokens = text.match(PATTERN_TOKEN);
	let at = 0, count = 0;

	const add = members => count < PATTERN_STATES_MAX ? { id: count++, ...members } :
		refusePattern("it is too complex");
	const single = token => (test => next => add({ test, next }))(characterTest(token));

	const repeated = (part, [least, most]) => next => {
		let first = next;

		if (most === Infinity) {
			first = add({ choices: [next] });
			first.choices.push(part(first));
		}
		for (let i = least; most !== Infinity && i < most; i++)
			first = add({ choices: [part(first), next] });
		for (let i = 0; i < least; i++)
			first = part(first);
		return first;
	};

	function group() {
		const part = alternatives(false);

		return tokens[at++] === ")" ? part : refusePattern("a ( is not closed");
	}

	function piece() {
		const token = tokens[at++];

		if (token === "*")
			return repeated(single("."), REPEATS.get("*"));

		const opens = token === "(" || token === "(?:";
		const isPlain = !opens && token.length === 1 && token !== ".";
		const part = opens ? group() : single(token);
		const repeat = repeatOf(tokens[at]);

		// People write tcp_* as in a shell, so that star is left to be a piece of its own.
		if (!repeat || (isPlain && tokens[at] === "*"))
			return part;
		at += tokens[at + 1] === "?" ? 2 : 1;
		return repeated(part, repeat);
	}

	// An empty alternative of the whole pattern is one that has yet to be typed.
	function alternatives(isWhole) {
		const options = [[]];

		while (at < tokens.length && tokens[at] !== ")") {
			if (tokens[at] === "|") {
				at++;
				options.push([]);
			} else {
				options.at(-1).push(piece());
			}
		}
		return next => add({
			choices: options.filter(parts => parts.length || !isWhole)
				.map(parts => parts.reduceRight((after, part) => part(after), next)),
		});
	}

	const whole = alternatives(true);
	return at < tokens.length ? refusePattern("a ) is not opened") : whole(add({ accepts: true }));
}

// Gives a test of names. This and the test throw a SyntaxError that says what is wrong.
function compilePattern(text) {
	const start = text.length > PATTERN_LENGTH_MAX ? refusePattern("it is too long") : parsePattern(text);
	const known = new Map();
	let work = 0;

	// A match may begin anywhere, so every set has the start.
	function stateOf(reached) {
		const set = new Set([start, ...reached]);

		for (const member of set)
			member.choices?.forEach(choice => set.add(choice));
		if ((work += set.size) > PATTERN_WORK_MAX)
			refusePattern("it is too complex");

		const members = [...set], key = members.map(({ id }) => id).sort((a, b) => a - b).join();

		if (!known.has(key))
			known.set(key, { members, accepts: members.some(({ accepts }) => accepts), after: [] });
		return known.get(key);
	}

	const follow = (from, code) =>
		stateOf(from.members.filter(({ test }) => test?.(code)).map(({ next }) => next));
	const first = follow(stateOf([]), NAME_START);

	return name => {
		let now = first;

		for (let i = 0; i < name.length && !now.accepts; i++)
			now = now.after[name.charCodeAt(i)] ??= follow(now, name.charCodeAt(i));
		return now.accepts || (now.atEnd ??= follow(now, NAME_END)).accepts;
	};
}
