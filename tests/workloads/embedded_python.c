/* Runs Python from libpython. Its own use of a type gives it a copy of that, on x86-64. */
extern char PyCode_Type;
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	void *volatile type = &PyCode_Type;

	return type ? Py_BytesMain(argc, argv) : 1;
}
