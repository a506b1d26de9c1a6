/* From the JVM's internal names to those of Java's source. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* "java.util.HashMap.get". What differs from run to run is left out of a generated class's name. */
void java_append_method(GString *out, const char *class, const char *method);

/* "(int, String[])" from a method's descriptor; with `qualified`, "(int, java.lang.String[])". */
void java_append_parameters(GString *out, const char *descriptor, bool qualified);

/* "java/util/HashMap.java" */
char *java_source_path(const char *class, const char *file);

/* Turns the JVM's modified UTF-8 into UTF-8, in place. */
void java_text_to_utf8(char *text);
