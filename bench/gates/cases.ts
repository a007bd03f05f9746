import { goCases } from './cases/go.ts';
import { greenCases } from './cases/green.ts';
import { javaCases } from './cases/java.ts';
import { nodeCases } from './cases/node.ts';
import { nodeRunnerCases } from './cases/node-runners.ts';
import { nodeSetupCases } from './cases/node-setup.ts';
import { pythonCases } from './cases/python.ts';
import { rustCases } from './cases/rust.ts';

export const cases = [
  ...greenCases,
  ...nodeCases,
  ...nodeSetupCases,
  ...nodeRunnerCases,
  ...pythonCases,
  ...rustCases,
  ...goCases,
  ...javaCases,
];
