// Spends a fixed share of its time in each way of naming a function, until its input ends. A small
// function lies between each and its caller, for the compilers to inline.

class Cart {
  total(n) {
    let sum = 0;
    const read = () => sum; // puts a local's name in the scope, before the method's
    for (let i = 0; i < n; i++) sum = (sum * 3 + i) & 0xffff;
    return read();
  }
}

const shop = {};
shop.discount = function (n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 3 + i) & 0xffff;
  return sum;
};

function 合計(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 3 + i) & 0xffff;
  return sum;
}

const jobs = [Cart.prototype.total, shop.discount, 合計];
jobs.push((n) => { // anonymous
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 3 + i) & 0xffff;
  return sum;
});

function small(job, n) {
  n += 1;
  return job(n); // in small
}

function round(n) {
  let sum = 0;
  for (let i = 0; i < jobs.length; i++) sum += small(jobs[i], n * (i + 1)); // in round
  return sum;
}

function repeat() {
  for (let i = 0; i < 20; i++) round(20000);
  setImmediate(repeat);
}

for (let i = 0; i < 20000; i++) round(2);
process.stdin.on('end', () => process.exit()).resume();
console.log('ready');
repeat();
