// scenes.js ADDON: reaches spin() in each way that puts a different kind of frame above it.
'use strict';

const { Worker, isMainThread } = require('worker_threads');

function spin() {
  let sum = 0;
  for (let i = 0; i < 30000; i++) sum = (sum * 3 + i) & 0xffff; // spins
  return sum;
}

// (module (import "m" "f" (func)) (func (export "run") call 0))
const WASM = Buffer.from('0061736d01000000010401600000020701016d0166000003020100' +
                         '0707010372756e00010a0601040010000b', 'hex');

class Cart {
  constructor() { spin(); }
  get total() { return spin(); }
}

function compare() { return spin(); }
function sorted() { [2, 1].sort(compare); }
function replacer() { return spin(); }
function replaced() { 'ab'.replace(/b/, replacer); }
function* generator() { yield spin(); }
function generated() { for (const _ of generator()); }
function fromWasm() { spin(); }
function fromAddon() { spin(); }
function throughWasm(instance) { instance.exports.run(); }
function throughAddon(addon) { addon.callBack(fromAddon); }
function matched(text) { return /(a|b)*c/.test(text); }
async function awaited() { await null; spin(); }
function inWorker() { for (;;) spin(); }

async function main() {
  const addon = { exports: {} }, text = 'ab'.repeat(100);
  const instance = new WebAssembly.Instance(new WebAssembly.Module(WASM), { m: { f: fromWasm } });

  process.dlopen(addon, process.argv[2]);
  await new Promise((resolve) => new Worker(__filename).on('online', resolve));
  require('fs').writeSync(1, 'ready\n');
  for (;;) {
    new Cart().total;
    sorted();
    replaced();
    generated();
    throughWasm(instance);
    throughAddon(addon.exports);
    matched(text);
    await awaited();
  }
}

if (isMainThread) main();
else inWorker();
