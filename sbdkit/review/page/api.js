// Talking to the server, and loading its pictures.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal("The server does not answer. Start sbdkit review again: all that was saved is kept.", 0);
  });
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}

export const review = await (await request("api/review")).json();
export const address = (name, query = {}) => `api/${review.epoch}/${name}?${new URLSearchParams(query)}`;
export const get = async (name, query) => (await request(address(name, query))).json();

export async function post(name, fields) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  return (await request(address(name), options)).json();
}

/** Loads one picture at a time, always the most wanted, so that nothing waits behind a place that was left. */
export class Pictures {
  #kept = new Map();
  #wanted = [];
  isBusy = false;

  constructor(limit, addressOf, onLoad) {
    Object.assign(this, { limit, addressOf, onLoad });
  }

  /** An image, a `Refusal`, or nothing yet. */
  get(key) {
    return this.#kept.get(key);
  }

  async want(keys) {
    this.#wanted = keys;
    if (this.isBusy) return;
    this.isBusy = true;
    for (let key; (key = this.#wanted.find((each) => !this.#kept.has(each))) !== undefined; ) {
      await this.load(key);
      this.onLoad(key);
    }
    this.isBusy = false;
  }

  async load(key) {
    if (this.#kept.has(key)) return this.#kept.get(key);
    const loaded = await request(this.addressOf(key))
      .then(async (response) => createImageBitmap(await response.blob()))
      .catch((error) => error);
    this.#kept.set(key, loaded);
    if (this.#kept.size > this.limit) {
      const oldest = [...this.#kept.keys()].find((each) => !this.#wanted.includes(each));
      this.#kept.get(oldest)?.close?.();
      this.#kept.delete(oldest);
    }
    return loaded;
  }

  forgetFailures() {
    for (const [key, loaded] of this.#kept) if (loaded instanceof Error) this.#kept.delete(key);
  }
}
