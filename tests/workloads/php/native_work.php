<?php
// Takes turns at the functions named as arguments. Each has one kind of work done in C.

class Point
{
    public $x;

    function __construct($x) { $this->x = $x; }
    function add($other) { return new Point($this->x + $other->x); }
}

function numbers()
{
    for ($number = 0; $number < 200; $number++)
        yield $number;
}

function basic()
{
    foreach (numbers() as $number) {
        $cube = fn() => $number ** 3 % 7;
        $table["k$number"] = [(new Point($number))->add(new Point(0.5))->x, $cube()];
    }
}

function collect()
{
    $objects = $GLOBALS["objects"];
    $objects = null;
    gc_collect_cycles();
}

function builtin()
{
    md5($GLOBALS["text"]);
}

$text = str_repeat("one = two, three four; ", 5000);
$objects = array_map(fn($number) => new Point($number), range(1, 20000));
echo "ready\n";
while (true)
    foreach (array_slice($argv, 1) as $name)
        for ($end = microtime(true) + 0.01; microtime(true) < $end;)
            $name();
