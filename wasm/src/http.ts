// Requests for a remote file's size and ranges, in a form that can be made with or without waiting.

export interface RangeRequest {
  url: string;
  method: 'GET' | 'HEAD';
  /** The Range header. Browsers turn compression off when there is one, so sizes are those of the file. */
  range: string;
}

export interface RangeReply {
  status: number;
  /** By lower-case name. Another origin's server shows only some. */
  headers: Record<string, string>;
  body: Blob;
}

export function isHttp(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

export async function fetchRange({ url, method, range }: RangeRequest): Promise<RangeReply> {
  const response = await fetch(url, { method, headers: { range } });
  return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.blob() };
}
