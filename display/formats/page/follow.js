// A served page asks its server for each range, and again and again while it follows the present.

const FOLLOW_PAUSE = 2000; // ms
const FOLLOW_PARTS = 10; // fetching and drawing take at most this part of the time
const ANSWER_PATIENCE = 10000; // ms; a range of a folder may take longer, but not the present
const BUSY = 503;

let request = null; // its AbortController
let timesOfProfile; // the query that `profile` answers
let followTimer;

const isFollowing = () => Boolean(profile.served?.live) && !state.until;

// Gives { data }, or { trouble, retry }.
async function fetchProfile(times, signal) {
	try {
		const reply = await fetch(`profile.json?${times}`, { signal, cache: "no-store" });

		if (reply.ok)
			return { data: await reply.json() };
		return { trouble: `The server answers: ${(await reply.text()).trim()}`, retry: reply.status === BUSY };
	} catch {
		return { trouble: "The server is gone. This is the last that it sent.", retry: true };
	}
}

function followAfter(pause) {
	clearTimeout(followTimer);
	followTimer = setTimeout(() => {
		// What the user is about to download must hold still.
		if (document.hidden || document.querySelector("dialog[open]"))
			followAfter(FOLLOW_PAUSE / 4);
		else
			askServer();
	}, pause);
}

async function askServer() {
	const began = performance.now();
	const times = encodeState(TIME_KEYS), mine = new AbortController();
	const slow = setTimeout(() => request === mine && tellOfTime("Waiting for the server…"), ANSWER_PATIENCE);

	clearTimeout(followTimer);
	request?.abort();
	request = mine;

	const { data, trouble, retry } = await fetchProfile(times, mine.signal);
	clearTimeout(slow);
	if (request !== mine)
		return;
	request = null;
	if (data) {
		timesOfProfile = times;
		setProfile(data);
	}
	tellOfTime(trouble ?? "");
	if (retry || isFollowing())
		followAfter(Math.max(FOLLOW_PAUSE, FOLLOW_PARTS * Math.min(performance.now() - began, FOLLOW_PAUSE)));
}

function startFollowing() {
	timesOfProfile = encodeState(TIME_KEYS);
	if (isFollowing())
		followAfter(FOLLOW_PAUSE);
}
