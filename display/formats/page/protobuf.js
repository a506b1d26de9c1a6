// Writes a protocol buffer. Fields are added one after the other, and each method returns `this`.

class Message {
	constructor() {
		this.buffer = new Uint8Array(64);
		this.length = 0;
	}

	get bytes() {
		return this.buffer.subarray(0, this.length);
	}

	reserve(more) {
		if (this.length + more <= this.buffer.length)
			return;

		const { bytes } = this;
		this.buffer = new Uint8Array(2 * (this.length + more));
		this.buffer.set(bytes);
	}

	// A whole number that is not negative. Above 2^53 it must be a BigInt.
	varint(value) {
		const base = typeof value === "bigint" ? 128n : 128;

		this.reserve(10);
		for (; value >= base; value = (value - value % base) / base)
			this.buffer[this.length++] = Number(value % base) | 128;
		this.buffer[this.length++] = Number(value);
		return this;
	}

	number(field, value) {
		return this.varint(field << 3).varint(value);
	}

	// `value` is a Message or a Uint8Array.
	nested(field, value) {
		const bytes = value.bytes ?? value;

		this.varint(field << 3 | 2).varint(bytes.length).reserve(bytes.length);
		this.buffer.set(bytes, this.length);
		this.length += bytes.length;
		return this;
	}

	packed(field, values) {
		return this.nested(field, values.reduce((all, value) => all.varint(value), new Message()));
	}
}
