/*
 * A message on standard error would scribble over the screen and vanish with it. So while the
 * screen is up, messages from every thread are held, to be printed afterwards. Display thread.
 */
#pragma once

struct messages;

/* Holds nothing if standard error is not a terminal. */
struct messages *messages_hold(void);

/* Prints them. No other thread may be running. */
void messages_release(struct messages *messages);
