import { after, before, describe } from 'node:test';
import { chainTests } from './chains.js';
import { failureTests } from './failures.js';
import { firefoxTests } from './firefox.js';
import { start, stop } from './harness.js';
import { inspectionTests } from './inspection.js';
import { pageTests } from './page.js';
import { pictureTests } from './pictures.js';
import { scanTests } from './scans.js';
import { streamingTests } from './streaming.js';

describe('viewer', () => {
  before(start);
  after(stop);
  describe('pictures of hierarchies', pictureTests);
  describe('streaming', streamingTests);
  describe('level chains', chainTests);
  describe('the page', pageTests);
  describe('scans', scanTests);
  describe('inspecting and moving about', inspectionTests);
  describe('failures', failureTests);
  describe('Firefox', firefoxTests);
});
