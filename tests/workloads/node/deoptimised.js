// Spins below an optimised frame whose code was thrown away. Needs --allow-natives-syntax.
'use strict';

function spin(forever) {
  if (!forever) return 0;
  %DeoptimizeFunction(outer);
  require('fs').writeSync(1, 'ready\n');
  for (;;);
}

function inlined(forever) { return spin(forever) + 1; }
function outer(forever) { return inlined(forever) + 1; }

%NeverOptimizeFunction(spin);
%PrepareFunctionForOptimization(inlined);
%PrepareFunctionForOptimization(outer);
outer(false);
%OptimizeFunctionOnNextCall(outer);
outer(false);
outer(true);
