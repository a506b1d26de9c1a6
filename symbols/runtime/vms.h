/* The virtual machines, in the order in which they see a binary. */
#pragma once

#include "symbols/runtime/vm.h"

#define FOR_EACH_VM(X) X(hotspot_vm) X(v8_vm)

#define DECLARE_VM(ops) extern const struct vm_ops ops;
FOR_EACH_VM(DECLARE_VM)
