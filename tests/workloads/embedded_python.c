/* Runs Python from libpython. Its own use of the types gives it copies of them, on x86-64. */
#include <Python.h>

int main(int argc, char **argv)
{
	if (PyCode_Type.tp_basicsize == PyUnicode_Type.tp_basicsize)
		return 1;
	return Py_BytesMain(argc, argv);
}
