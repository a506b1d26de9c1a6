// The page's files are joined into one script, in the order of page_files.c, and share one scope.
// Text from a profile or from the address reaches the document only through make() and textContent.
"use strict";

const element = id => document.getElementById(id);

// A child that is a string becomes text.
function make(tag, members, ...children) {
	const made = Object.assign(document.createElement(tag), members);

	made.append(...children);
	return made;
}

// Gives a function that computes its value anew only when its arguments differ from the last ones.
function remembered(compute) {
	let last = null, value;

	return (...inputs) => {
		if (!last?.every((input, i) => input === inputs[i]))
			value = compute(...inputs);
		last = inputs;
		return value;
	};
}

const isPlainKey = event => !event.ctrlKey && !event.metaKey && !event.altKey && !event.isComposing;

// `actions` has a function for each key. Other keys go on to the element's parents.
function bindKeys(target, actions) {
	target.addEventListener("keydown", event => {
		if (isPlainKey(event) && Object.hasOwn(actions, event.key) &&
		    actions[event.key](event) !== false) {
			event.preventDefault();
			event.stopPropagation();
		}
	});
}
