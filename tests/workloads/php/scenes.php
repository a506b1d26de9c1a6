<?php
// Reaches spin() in each way that PHP has, in turn.

namespace Shop;

function spin()
{
    for ($i = 0; $i < 30000; $i++);
}

// No instruction here saves its place in the frame.
function two_lines()
{
    for ($i = 0; $i < 30000; $i++); // first line
    for ($i = 0; $i < 30000; $i++); // second line
}

trait Priced
{
    public function price() { spin(); }
}

class Cart
{
    use Priced;

    public function total() { spin(); }
    public static function make() { (function () { spin(); })(); }
    public function __get($name) { spin(); }
    public function __call($name, $arguments) { spin(); }
    public function __destruct() { spin(); }
}

function compare($a, $b) { spin(); return $a <=> $b; }
function sort_items() { $items = [2, 1]; usort($items, 'Shop\compare'); }

function inner() { spin(); yield 1; }
function middle() { yield from inner(); }
function outer() { yield from middle(); }
function consume() { foreach (outer() as $item); }

function in_fiber() { spin(); }
function fail() { spin(); throw new \Exception(); }
function digest($text) { return md5($text); }

function main()
{
    $text = str_repeat('x', 100000);
    $nameless = new class { public function run() { spin(); } };
    echo "ready\n";
    for (;;) {
        $cart = new Cart();
        $cart->total();
        $cart->price();
        $cart->missing;
        $cart->missing();
        $cart = null;
        Cart::make();
        $nameless->run();
        sort_items();
        consume();
        two_lines();
        digest($text);
        eval('Shop\spin();');
        try {
            fail();
        } catch (\Exception $e) {
        }
        if (PHP_VERSION_ID >= 80100) {
            (new \Fiber('Shop\in_fiber'))->start();
        }
    }
}

main();
