import { expect, vi } from 'vitest';

/** Collects a client's notifications, each as its resource's URI or else its method. */
export function noticesOf(client) {
  const heard = [];
  client.fallbackNotificationHandler = async ({ method, params }) => void heard.push(params?.uri ?? method);
  return {
    heard,
    /** Waits for these, and then forgets all so far. */
    async expect(...wanted) {
      await vi.waitFor(() => expect(heard).toEqual(expect.arrayContaining(wanted)), 30_000);
      heard.length = 0;
    },
  };
}
