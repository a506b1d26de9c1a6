// Lets the user choose a range of time, and one to compare it with, and shows the profile of those.

const timelineCanvas = element("timeline");

// `draft` is the range that is being chosen, from the step `anchor` to the step `cursor`. Meanwhile
// its `timeline` stays, whatever the server sends.
const choice = { draft: null, timeline: null, anchor: 0, cursor: 0, forBefore: false };

let wholeFile = null; // a file's profile as it came
let askedTimes = null; // those of the state, encoded
let timeNotice = ""; // why the profile is not of those times

const currentTimeline = () => choice.draft ? choice.timeline : (wholeFile ?? profile).timeline;
const wholeRange = () => ({ first: 0, end: currentTimeline().seconds.length });
const hasBefore = () => Boolean(state.before_since || state.before_until);
const timeOf = (text, otherwise) => text ? Date.parse(text) : otherwise;
const textOfTime = time => new Date(time).toISOString();

function rangeOfState(prefix) {
	return rangeOfTimes(currentTimeline(), timeOf(state[`${prefix}since`], -Infinity),
			    timeOf(state[`${prefix}until`], Infinity));
}

const shownRange = () => rangeOfTimes(currentTimeline(), profile.start, profile.end);
const shownRangeBefore = () => profile.served ?
	rangeOfTimes(currentTimeline(), profile.beforeStart, profile.beforeEnd) : rangeOfState("before_");

function tellOfTime(text) {
	timeNotice = text;
	drawTime();
}

function loadRangeOfFile() {
	const isCut = TIME_KEYS.some(key => state[key]);
	const [range, before] = wholeFile.steps ? [rangeOfState(""), hasBefore() && rangeOfState("before_")] : [];
	const exists = range && before !== null;
	const data = isCut && exists ? cutProfile(wholeFile, range, before) : wholeFile;

	timeNotice = isCut && !exists ? "This file does not have that range, so all of it is shown." : "";
	if (data !== profile)
		loadProfile(data);
}

function updateTime() {
	const times = encodeState(TIME_KEYS), isFirst = askedTimes === null;

	if (times === askedTimes)
		return;
	askedTimes = times;
	if (!profile.served) {
		wholeFile ??= profile;
		loadRangeOfFile();
	} else if (isFirst) {
		startFollowing();
	} else {
		askServer();
	}
}

function describeTime() {
	const { edges } = currentTimeline(), { draft } = choice;
	const length = ({ start, end }) => `${describeTimes({ start, end })} (${+((end - start) / 1000).toFixed(1)} s)`;

	if (draft)
		return (choice.forBefore ? "Before: " : "") + length({ start: edges[draft.first], end: edges[draft.end] });
	if (choice.forBefore)
		return "Drag over the time to compare with.";
	if (request && timesOfProfile !== askedTimes)
		return "Loading…";
	if (isFollowing() && !timeNotice)
		return "Following the present. Drag to choose a range.";
	if (profile.served?.live)
		return `Not following: ${length(profile)}`;
	if (wholeFile ? profile !== wholeFile : timesOfProfile)
		return length(profile);
	return "The whole time. Drag to choose a range.";
}

function drawTime() {
	const timeline = currentTimeline();

	element("time").hidden = !timeline || (!profile.served && timeline.seconds.length < 2);
	element("time-notice").textContent = timeNotice;
	if (element("time").hidden)
		return;

	const { draft, forBefore } = choice;
	const marks = [
		{ range: draft && !forBefore ? draft : shownRange(), colour: "accent" },
		{ range: draft && forBefore ? draft : hasBefore() && shownRangeBefore(), colour: "before" },
	];

	// A screen reader reads out each change.
	if (element("time-status").textContent !== describeTime())
		element("time-status").textContent = describeTime();
	element("time-all").textContent = profile.served?.live ? "Follow the present" : "Whole time";
	element("time-all").hidden = !state.since && !state.until;
	element("time-compare").ariaPressed = forBefore || hasBefore();
	paintTimeline(timelineCanvas, timeline, marks.filter(({ range }) => range));
}

function draftTo(cursor, anchor = cursor) {
	const clamp = step => Math.max(0, Math.min(step, wholeRange().end - 1));

	choice.timeline = currentTimeline();
	choice.cursor = clamp(cursor);
	choice.anchor = clamp(anchor);
	choice.draft = {
		first: Math.min(choice.anchor, choice.cursor), end: Math.max(choice.anchor, choice.cursor) + 1,
	};
	drawTime();
}

function dropDraft() {
	Object.assign(choice, { draft: null, forBefore: false });
	drawTime();
}

// The whole time has the time before in it. So what follows that, or else precedes it, is shown.
function restBeside(since, until) {
	const { edges } = currentTimeline();

	if (state.since || state.until || isFollowing())
		return {};
	if (until < edges.at(-1))
		return { since: textOfTime(until) };
	return since > edges[0] ? { until: textOfTime(since) } : {};
}

function chooseTimes(since, until) {
	const changes = choice.forBefore ?
		{ before_since: textOfTime(since), before_until: textOfTime(until), ...restBeside(since, until) } :
		{ since: textOfTime(since), until: textOfTime(until) };

	dropDraft();
	navigate(changes);
}

function takeDraft() {
	const { edges } = currentTimeline();

	if (choice.draft)
		chooseTimes(edges[choice.draft.first], edges[choice.draft.end]);
}

function showAllTime() {
	dropDraft();
	navigate(profile.served?.live ? { since: "", until: "" } :
		Object.fromEntries(TIME_KEYS.map(key => [key, ""])));
}

function toggleComparing() {
	const arms = !choice.forBefore && !hasBefore();

	dropDraft();
	choice.forBefore = arms;
	navigate({ before_since: "", before_until: "" });
	if (arms)
		timelineCanvas.focus();
}

function startDragging() {
	const stepUnder = event => {
		const { left, width } = timelineCanvas.getBoundingClientRect();

		return stepAt(currentTimeline(), (event.clientX - left) / width);
	};
	const isDragging = event => choice.draft && timelineCanvas.hasPointerCapture(event.pointerId);

	timelineCanvas.onpointerdown = event => {
		if (event.button)
			return;
		timelineCanvas.setPointerCapture(event.pointerId);
		choice.forBefore ||= event.shiftKey;
		draftTo(stepUnder(event));
	};
	timelineCanvas.onpointermove = event => {
		if (isDragging(event))
			draftTo(stepUnder(event), choice.anchor);
	};
	timelineCanvas.onpointerup = event => {
		if (!isDragging(event))
			return;
		takeDraft();
		focusView();
	};
	timelineCanvas.onpointercancel = dropDraft;
}

// As in a text, a key moves the cursor, and with Shift it extends the range.
function startTimeKeys() {
	const page = () => Math.ceil(wholeRange().end / 10);
	const move = steps => event => {
		const { first, end } = shownRange() ?? wholeRange();

		// The first key enters the range that is shown, from the side that it comes from.
		if (!choice.draft)
			choice.anchor = choice.cursor = steps() > 0 ? first : end - 1;

		const entering = !choice.draft && Math.abs(steps()) === 1;
		draftTo(choice.cursor + (entering ? 0 : steps()), event.shiftKey ? choice.anchor : undefined);
	};

	bindKeys(timelineCanvas, {
		ArrowLeft: move(() => -1),
		ArrowRight: move(() => 1),
		PageUp: move(() => -page()),
		PageDown: move(page),
		Home: move(() => -Infinity),
		End: move(() => Infinity),
		Enter: takeDraft,
		Backspace: showAllTime,
		Escape: () => choice.draft || choice.forBefore ? dropDraft() : focusView(),
	});
	timelineCanvas.onblur = () => {
		choice.draft = null;
		drawTime();
	};
}

// A long history has steps of many minutes, but its server can give any second.
function startTimesDialog() {
	const [since, until] = [element("times-since"), element("times-until")];
	const take = () => {
		const times = [since, until].map(input => new Date(input.value).getTime());

		until.setCustomValidity(times[0] < times[1] ? "" : "The end must be after the start.");
		if (since.reportValidity() && until.reportValidity()) {
			element("times").close();
			chooseTimes(...times);
		}
	};

	element("time-exact").onclick = () => {
		since.value = localTime(profile.start).slice(0, 19);
		until.value = localTime(profile.end).slice(0, 19);
		element("times").showModal();
	};
	element("times-take").onclick = take;
	element("times-close").onclick = () => element("times").close();
	for (const input of [since, until])
		bindKeys(input, { Enter: take });
}

function startTime() {
	stateListeners.push(updateTime);
	drawListeners.push(drawTime);
	element("time-all").onclick = showAllTime;
	element("time-compare").onclick = toggleComparing;
	startDragging();
	startTimeKeys();
	startTimesDialog();
	new ResizeObserver(drawTime).observe(timelineCanvas);
}
