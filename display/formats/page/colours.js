// The themes, the colours of frames, and their key. The values are in style.css.

const NOTABLE_CHANGE = 0.1; // as a part of the frame itself
const HUE_SPREAD = 6;

let colours;

function setTheme(dark) {
	document.documentElement.classList.toggle("dark", dark);

	const style = getComputedStyle(document.documentElement);
	const names = ["ink", "rule", "lightness", "saturation", "match", "risen", "fallen",
		       ...Object.keys(KIND_NAMES)];

	colours = Object.fromEntries(names.map(name => [name, style.getPropertyValue(`--${name}`)]));
}

// From -1 to 1, by the name alone, so that a function has one colour in every profile.
function shadeOf(name) {
	let hash = 0x811c9dc5;

	for (let i = 0; i < name.length; i++)
		hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
	return (hash >>> 8) % 201 / 100 - 1;
}

// Inlined code of the kernel or of a language keeps that colour.
const colourKind = ({ kind, inlined }) => inlined && kind === "user" ? "inlined" : kind;

// "risen", "fallen", or "" for a change that is small or may be noise.
function trendOf(sum) {
	const part = changeOf(sum) / figureNow(sum);

	return !(Math.abs(part) >= NOTABLE_CHANGE) || isNoise(sum) ? "" : part > 0 ? "risen" : "fallen";
}

function hsl(hue, strength = 1, shade = 0) {
	return `hsl(${+hue + HUE_SPREAD * shade}, ${colours.saturation * strength}%, ` +
	       `${+colours.lightness + 3 * shade}%)`;
}

// During a search, what does not match is paler.
function colourOf({ frame, total }, found) {
	const strength = found?.list.length ? 0.45 : 1;

	if (found?.matches[frame.func])
		return hsl(colours.match, 1.1, frame.shade ??= shadeOf(frame.name));
	if (profile.baseline) {
		const trend = trendOf(total);
		const size = Math.min(0.4 + Math.abs(changeOf(total) / figureNow(total)), 1.2);

		return trend ? hsl(colours[trend], strength * size) : colours.rule;
	}
	return isCode(frame) ? hsl(colours[colourKind(frame)], strength, frame.shade ??= shadeOf(frame.name)) :
		colours.rule;
}

function keyEntries() {
	if (profile.baseline) {
		const measure = MEASURE_NAMES[profile.baseline.measure];

		return [["risen", "more"], ["fallen", "less"], ["level", "same, or noise"],
			...measure ? [["measure", measure]] : []];
	}

	const kinds = new Set(frames.map(colourKind));
	return Object.entries(KIND_NAMES).filter(([kind]) => kinds.has(kind));
}

const drawKey = remembered(() => element("key").replaceChildren(
	...keyEntries().map(([className, name]) => make("li", { className }, name))));

function startColours() {
	const prefersDark = matchMedia("(prefers-color-scheme: dark)");
	const drawIn = dark => { setTheme(dark); draw(); };

	setTheme(prefersDark.matches);
	prefersDark.onchange = () => drawIn(prefersDark.matches);
	element("theme").onclick = () => drawIn(!document.documentElement.classList.contains("dark"));
}
