// What a file's bytes are: text in some encoding, a picture, or neither.

const sampleBytes = 8000;

/** As git judges it. */
export const hasNul = (bytes: Buffer) => bytes.subarray(0, sampleBytes).includes(0);

/** UTF-16 is known by its byte order mark. */
export function encodingOf(bytes: Buffer): 'utf-8' | 'utf-16le' | 'utf-16be' {
  const mark = bytes.toString('hex', 0, 2);
  return mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
}

/** Without a byte order mark. */
export const textOf = (bytes: Buffer) => new TextDecoder(encodingOf(bytes)).decode(bytes);

/** Source may hold a NUL here and there. In a binary file, more than a tenth is control characters or no characters at all. */
export function isBinary(bytes: Buffer): boolean {
  const sample = textOf(bytes.subarray(0, sampleBytes));
  return sample.includes('\0') && (sample.match(/[^\P{Cc}\s]|\ufffd/gu)?.length ?? 0) * 10 > sample.length;
}

/** A text file's bytes in UTF-8, and the way back to its own encoding. */
export function asUtf8(bytes: Buffer): { utf8: Buffer; restore(utf8: Buffer): Buffer } {
  const encoding = encodingOf(bytes);
  if (encoding === 'utf-8') return { utf8: bytes, restore: (utf8) => utf8 };
  function restore(utf8: Buffer) {
    const wide = Buffer.from(`\ufeff${utf8}`, 'utf16le');
    return encoding === 'utf-16be' ? wide.swap16() : wide;
  }
  return { utf8: Buffer.from(textOf(bytes)), restore };
}

export const pictureTypes = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] as const;

export interface Picture {
  mimeType: (typeof pictureTypes)[number];
  /** In base64. */
  data: string;
}

const signatures: Record<Picture['mimeType'], RegExp> = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

/** Which of the kinds of picture that models take this is, whatever its name says. */
export const pictureTypeOf = (bytes: Buffer) =>
  pictureTypes.find((type) => signatures[type].test(bytes.toString('hex', 0, 12)));
