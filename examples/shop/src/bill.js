/** Splits an amount in cents between people, as evenly as whole cents allow. */
export function split(cents, people) {
  const share = Math.floor(cents / people);
  return Array.from({ length: people }, () => share);
}
