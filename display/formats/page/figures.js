// Turns sums into figures and sentences.

const KIND_NAMES = {
	user: "native", inlined: "inlined", kernel: "kernel", python: "Python", php: "PHP", ruby: "Ruby",
	perl: "Perl", java: "Java", node: "node", script: "script", jit: "JIT",
};
const UNITS = { cpu: "%", rate: "/s", share: "%" };
const MEASURE_NAMES = { cpu: "in % of a CPU", share: "in % of the whole" };

// What has weight is never shown as nothing.
function percent(part, whole) {
	const value = whole ? 100 * part / whole : 0;

	return value > 0 && value < 0.005 ? "<0.01%" : `${value.toFixed(2)}%`;
}

const share = weight => percent(weight, profile.weight);
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

const duration = nanoseconds => nanoseconds < 1e9 ?
	`${(nanoseconds / 1e6).toFixed(3)} ms` : `${(nanoseconds / 1e9).toFixed(3)} s`;

// In a delta, a weight is what rose and what fell together.
const figureNow = sum => isDelta() ? sum.weight - figureBefore(sum) :
	(profile.baseline.timed ? sum.time : sum.weight) * profile.baseline.now;
const figureBefore = sum => sum.before * profile.baseline.before;
const changeOf = sum => figureNow(sum) - figureBefore(sum);
const sideNames = () => isDelta() ? ["fell", "rose"] : ["before", "now"];

// The same test as diff_is_noise(), which has the reasoning.
function isNoise(sum) {
	const { sigmas, now, before } = profile.baseline.noise;
	const [n, b] = [figureNow(sum), figureBefore(sum)];

	if (n === b || now.perSample + before.perSample <= 0)
		return false;

	const pooled = (n * before.perSample + b * now.perSample) / (now.perSample + before.perSample);
	const variance = (figure, { perSample, whole }) =>
		pooled * perSample * (whole ? 1 - Math.min(figure / whole, 1) : 1);

	return Math.abs(n - b) < sigmas * Math.sqrt(variance(n, now) + variance(b, before));
}

function formatFigure(figure, unit) {
	const { measure, timed, decimals } = profile.baseline;

	return figure.toFixed(measure in UNITS ? 2 : timed ? 3 : decimals) +
	       (unit ?? UNITS[measure] ?? (timed ? " s" : ""));
}

function formatChange(sum) {
	const unit = profile.baseline.measure === "share" ? " pt" : undefined;
	const change = changeOf(sum), size = formatFigure(Math.abs(change), unit);

	return (change < 0 && parseFloat(size) ? "-" : "+") + size;
}

// "new" or "gone" for what only one side has, or else "".
function presenceOf(sum) {
	if (!profile.baseline || isDelta())
		return "";
	if (!sum.weight && !sum.time)
		return sum.before ? "gone" : "";
	return sum.before ? "" : "new";
}

function describeChange(sum) {
	const [before, now] = sideNames();
	const notes = [presenceOf(sum), isNoise(sum) && "within noise"].filter(Boolean).join(", ");

	return `${formatFigure(figureBefore(sum))} ${before}, ${formatFigure(figureNow(sum))} ${now}, ` +
	       `change ${formatChange(sum)}` +
	       (notes && ` (${notes})`);
}

// `self` may be null, and `label` says what the share of `total` is.
function describeSums(total, self, label = "total") {
	const part = profile.weight ? total.weight / profile.weight : 0;
	const isCounted = profile.fixedPeriod || profile.weight === profile.samples;
	const figures = [];

	if (isDelta()) {
		figures.push(`${share(total.weight)} of all changes`);
	} else {
		figures.push(`${share(total.weight)} ${label}`);
		if (self)
			figures.push(`${share(self.weight)} self`);
		figures.push(profile.time ? `${duration(total.weight)} ${profile.time}` :
			`${isCounted ? "" : "~"}${Math.round(part * profile.samples)} ${profile.unit}`);
	}
	if (profile.cpu !== null)
		figures.push(`${(total.time * profile.cpu).toFixed(1)}% of a ` +
			     (profile.time ? "thread" : profile.cpuEstimated ? "CPU (estimate)" : "CPU"));
	if (profile.baseline)
		figures.push(describeChange(total));
	return figures.join(", ");
}

function describeOrigin({ object, kind, inlined }) {
	const kinds = [KIND_NAMES[kind], inlined && "inlined"].filter(Boolean).join(", ");

	return object === `[${kind}]` ? kinds : object && `${object} (${kinds})`;
}

// A description is { name, origin, figures }.
function describeFunction(func) {
	const { self, total } = sumFunctions(weights);

	return {
		name: func.name,
		origin: describeOrigin(func),
		figures: describeSums(sumAt(total, func.index), sumAt(self, func.index)),
	};
}
