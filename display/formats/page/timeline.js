// Paints the timeline: a bar for each step, as high as its weight per second, and times below.

const BARS_HEIGHT = 38; // pixels; the labels take the rest
const LABEL_ROOM = 84; // pixels from one label to the next, at least
const GAP_PART = 0.03; // a gap is drawn no longer than this part of the recorded time
const [SECOND, MINUTE, HOUR, DAY] = [1e3, 60e3, 3600e3, 86400e3];
const LABEL_PERIODS = [
	100, 200, 500, ...[1, 2, 5, 10, 15, 30].flatMap(count => [count * SECOND, count * MINUTE]),
	...[1, 2, 3, 6, 12].map(count => count * HOUR), ...[1, 2, 7, 28, 364].map(count => count * DAY),
].sort((a, b) => a - b);

// For each edge its place, from 0 to 1.
const placeEdges = remembered(({ edges, seconds }) => {
	const lengths = seconds.map((_, step) => Math.max(edges[step + 1] - edges[step], 1));
	const recorded = lengths.reduce((sum, length, step) => sum + (seconds[step] ? length : 0), 0);
	const places = [0];

	lengths.forEach((length, step) =>
		places.push(places[step] + (seconds[step] ? length : Math.min(length, GAP_PART * recorded))));
	return { places: places.map(place => place / (places.at(-1) || 1)), drawnTime: places.at(-1) };
});

function stepAt(timeline, place) {
	const next = placeEdges(timeline).places.findIndex(edge => edge > place);

	return next < 0 ? timeline.seconds.length - 1 : Math.max(next - 1, 0);
}

const localOffset = time => -new Date(time).getTimezoneOffset() * MINUTE;

// As in 2026-12-24T03:10:00.000, in the browser's time zone.
const localTime = time => new Date(time + localOffset(time)).toISOString().slice(0, -1);

function labelOf(time, period) {
	const text = localTime(time);

	if (text.endsWith("T00:00:00.000"))
		return new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
	return text.slice(11, period < SECOND ? 21 : period < MINUTE ? 19 : 16);
}

// The round times that were recorded, as { place, text }.
function labelsOf(timeline, width) {
	const { edges, seconds } = timeline, { places, drawnTime } = placeEdges(timeline);
	const period = LABEL_PERIODS.find(each => each / drawnTime * width >= LABEL_ROOM) ?? LABEL_PERIODS.at(-1);
	const labels = [];

	seconds.forEach((recorded, step) => {
		const [start, end, offset] = [edges[step], edges[step + 1], localOffset(edges[step])];
		const scale = (places[step + 1] - places[step]) / (end - start);
		let time = Math.ceil((start + offset) / period) * period - offset;

		for (; recorded && time < end; time += period)
			labels.push({ place: places[step] + (time - start) * scale, text: labelOf(time, period) });
	});
	return labels;
}

// `marks` are { range, colour }. Their bars get that colour, and the others are pale.
function paintTimeline(canvas, timeline, marks) {
	const { width, height } = canvas.getBoundingClientRect();
	const { seconds } = timeline, { places } = placeEdges(timeline);
	const style = getComputedStyle(canvas), colour = name => style.getPropertyValue(`--${name}`);
	const rates = timeline.weights.map((weight, step) => seconds[step] && weight / seconds[step]);
	const highest = Math.max(...rates);
	const context = canvas.getContext("2d");
	const xOf = edge => Math.round(places[edge] * width * devicePixelRatio) / devicePixelRatio;
	const paintBars = ({ first, end }) => {
		for (let step = first; step < end; step++) {
			const room = xOf(step + 1) - xOf(step);
			const bar = seconds[step] && Math.max((BARS_HEIGHT - 3) * rates[step] / (highest || 1), 1);

			context.fillRect(xOf(step), BARS_HEIGHT - bar, room > 5 ? room - 1 : Math.max(room, 1), bar);
		}
	};

	canvas.width = width * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	context.scale(devicePixelRatio, devicePixelRatio);
	context.fillStyle = colour("rule");
	paintBars({ first: 0, end: seconds.length });
	for (const { range, colour: name } of marks) {
		const [left, right] = [xOf(range.first), xOf(range.end)];

		context.fillStyle = colour(name);
		context.globalAlpha = 0.12;
		context.fillRect(left, 0, right - left, BARS_HEIGHT);
		context.globalAlpha = 0.6;
		paintBars(range);
		context.globalAlpha = 1;
		context.fillRect(left, 0, 1, BARS_HEIGHT);
		context.fillRect(right - 1, 0, 1, BARS_HEIGHT);
	}

	let free = 0;
	context.font = "11px system-ui, sans-serif";
	context.fillStyle = colour("faint");
	for (const { place, text } of labelsOf(timeline, width)) {
		const x = Math.round(place * width), end = x + 3 + context.measureText(text).width;

		if (x < free || end > width)
			continue;
		context.fillRect(x, BARS_HEIGHT, 1, 6);
		context.fillText(text, x + 3, height - 3);
		free = end + 8;
	}
}
