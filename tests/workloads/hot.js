// Spends the given milliseconds of CPU time in hotLoop(), called by outerLoop().
function hotLoop(count) {
	let sum = 0;
	for (let i = 0; i < count; i++)
		sum = (sum * 31 + i) | 0;
	return sum;
}

function outerLoop(milliseconds) {
	const start = process.cpuUsage();
	let sum = 0;
	while (process.cpuUsage(start).user < 1000 * milliseconds)
		sum += hotLoop(1000000);
	return sum;
}

outerLoop(Number(process.argv[2]));
