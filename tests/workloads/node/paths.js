// paths.js [plain|closures|churn]: main calls one of eight paths, at random, every 10 µs or so.
//
// Path P is the functions pP_0, pP_1 and so on, and only the last of them does any work.
//   closures  each call makes the closure that it calls next, so that all closures die young
//   churn     paths are deoptimised and replaced, and the collector moves and reuses their code
'use strict';

const PATHS = 8, DEPTH = 8, SPINS = 600;
const mode = process.argv[2] ?? 'plain';
let serial = 0;

function definePath(path) {
  const name = (step) => `p${path}_${step}`;
  let text = `function ${name(DEPTH - 1)}(box) {
    let sum = 0;
    for (let i = 0; i < ${SPINS}; i++) sum = (sum * 3 + box.value + i) & 0xffff;
    return sum;
  }`;
  for (let step = DEPTH - 2; step >= 0; step--) {
    const call = `return ${name(step + 1)}(box) + 1;`;
    text = mode === 'closures' ? `function ${name(step)}(box) { ${text}\n${call} }`
                               : `${text}\nfunction ${name(step)}(box) { ${call} }`;
  }
  // The serial number defeats V8's cache of compiled sources.
  return new Function(`${text}\nreturn ${name(0)}; // ${serial++}`)();
}

function main() {
  const paths = Array.from({ length: PATHS }, (_, path) => definePath(path));
  let box = { value: 1 }, random = 1;

  require('fs').writeSync(1, 'ready\n');
  for (let round = 1; ; round++) {
    for (let i = 0; i < 4000; i++) {
      random = (random * 75 + 74) % 65537;
      paths[random % PATHS](box);
    }
    if (mode !== 'churn') continue;
    paths[round % PATHS] = definePath(round % PATHS);
    box = { [`key${round % 64}`]: 0, value: round % 2 ? 1 : 1.5 };
    if (round % 4 === 0) gc();
  }
}

main();
