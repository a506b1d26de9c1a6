/* A made-up sysfs, as path and text: two kinds of core, and two PMUs of other things. */
#pragma once

#define PMUS "/sys/bus/event_source/devices/"

static const char *const pmu_files[][2] = {
	{ PMUS "big/type", "4\n" },
	{ PMUS "big/cpus", "0-1,4\n" },
	{ PMUS "big/format/event", "config:0-7,32-35\n" },
	{ PMUS "big/format/umask", "config:8-15\n" },
	{ PMUS "big/format/edge", "config:18\n" },
	{ PMUS "big/format/ldlat", "config1:0-15\n" },
	{ PMUS "big/format/far", "config2:4-7,60-63\n" },
	{ PMUS "big/format/beyond", "config3:0-7\n" },
	{ PMUS "big/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n" },
	{ PMUS "big/events/slots", "event=0x00,umask=0x4\n" },
	{ PMUS "big/events/open", "event=0x11,umask=?\n" },
	{ PMUS "little/type", "8\n" },
	{ PMUS "little/cpus", "2-3\n" },
	{ PMUS "little/format/event", "config:0-7\n" },
	{ PMUS "little/events/mem-loads", "event=0xd0\n" },
	{ PMUS "msr/type", "9\n" },
	{ PMUS "msr/format/event", "config:0-63\n" },
	{ PMUS "msr/events/tsc", "event=0x00\n" },
	{ PMUS "power/type", "12\n" },
	{ PMUS "power/cpumask", "1\n" },
	{ PMUS "power/format/event", "config:0-7\n" },
	{ PMUS "power/events/energy", "event=0x02\n" },
	{ PMUS "power/events/energy.unit", "Joules\n" },
};
