<?php
// paths.php [DEPTH [SPINS]]: main() calls one of eight paths, at random, every 10 µs or so.
// Path P is the functions pP_0, pP_1 and so on, and only the last of them does any work.

function main(int $depth = 8, int $spins = 2000)
{
    for ($path = 0; $path < 8; $path++) {
        $code = '';
        for ($step = 0; $step < $depth - 1; $step++) {
            $code .= sprintf("function p%d_%d() { p%1\$d_%d(); }\n", $path, $step, $step + 1);
        }
        eval($code . "function p{$path}_$step() { for (\$i = 0; \$i < $spins; \$i++); }");
    }
    mt_srand(1);
    $order = array_map(fn() => 'p' . mt_rand(0, 7) . '_0', range(1, 1009));
    echo "ready\n";
    for (;;) {
        foreach ($order as $start) {
            $start();
        }
    }
}

main(...array_slice($argv, 1));
