import * as z from 'zod/v4';

// Zod would try `new Function` while the SDK's schemas load, which the page's policy forbids and reports.
z.config({ jitless: true });
