// Spends its time in one loop of total().
function total(count) {
  let result = 0;
  for (let i = 0; i < count; i++) result = (result * 31 + i) | 0; // hot
  return result;
} // end

function unused() {}

function main() {
  for (let i = 0; i < 200; i++) total(10000);
  require('fs').writeSync(1, 'ready\n');
  for (;;) globalThis.sink = total(100000);
}

main(unused);
