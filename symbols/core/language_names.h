/* Decodes the symbols of OCaml and Java, which libiberty does not know. Any thread. */
#pragma once

#include <stdbool.h>

/* As in camlShop__total_87, which is Shop.total_87. The number tells it from others of its name. */
bool ocaml_name_applies(const char *raw);
char *ocaml_name_decode(const char *raw);

/* As JVMTI agents write them: Lshop/Cart;total([I)J is shop.Cart.total(int[]). NULL if damaged. */
bool java_name_applies(const char *raw);
char *java_name_decode(const char *raw);
