// The heading: what was profiled, when and how, and what the profile lacks.

function describeTimes({ start, end }) {
	const format = new Intl.DateTimeFormat("en-GB", {
		year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit",
		second: "2-digit", timeZoneName: "short",
	});

	return start === undefined ? "" : format.formatRange(start, Math.max(start, end));
}

const drawContext = remembered(({ program, host, event, filter, summary, shortened, missing, baseline }) => {
	const title = [program, host].filter(Boolean).join(" on ") || "Profile";
	const lacks = [...missing ?? [], shortened].filter(Boolean);

	document.title = `${title} – ktop`;
	document.body.classList.toggle("compared", Boolean(baseline));
	element("title").textContent = title;
	element("context").textContent = [event, describeTimes(profile)].filter(Boolean).join(" · ");
	element("filter").textContent = filter;
	// The line above has the time and the host.
	element("summary").textContent = summary.split("  ")
		.filter(part => part !== host && !/^\d{4}-\S+Z$/.test(part)).join("  ");
	element("baseline").textContent = baseline?.summary ?? "";
	element("about").hidden = !lacks.length;
	element("missing-count").textContent = `What is missing (${lacks.length})`;
	element("missing").replaceChildren(...lacks.map(text => make("li", {}, text)));
	element("no-stacks").hidden = profile.stacks !== false;
});
