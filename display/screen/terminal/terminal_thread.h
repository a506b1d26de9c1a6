/*
 * One thread owns the terminal, so that neither waits for the other: it reads keys, shows the last
 * picture that the display has drawn, and answers at once for a display that is busy. It also takes
 * `q`, Ctrl-Z and changes of size. The display thread calls these functions.
 */
#pragma once

#include "display/screen/terminal/terminal.h"

struct terminal_thread;

/* It takes the terminal only when it is told to, or once the start proves slow. */
struct terminal_thread *terminal_thread_start(const struct settings *settings, GError **error);
void terminal_thread_take(struct terminal_thread *thread);

/* Gives the terminal back. False if it could not be taken. */
bool terminal_thread_stop(struct terminal_thread *thread, GError **error);

/* Readable when there are keys, or a new picture is wanted. */
int terminal_thread_fd(const struct terminal_thread *thread);

/* Makes the fd unreadable, and returns whether a new picture is wanted. */
bool terminal_thread_take_news(struct terminal_thread *thread);

/* False while nobody would see a picture. */
bool terminal_thread_is_in_front(const struct terminal_thread *thread);

/* See key_queue.h. */
struct input terminal_thread_peek_key(struct terminal_thread *thread, bool typing);
void terminal_thread_take_key(struct terminal_thread *thread);

/* The grid to draw on, which has the terminal's size, and the call that shows it. */
struct grid *terminal_thread_grid(struct terminal_thread *thread);
void terminal_thread_show(struct terminal_thread *thread);
