import { after, before, describe } from 'node:test';
import { chainTests } from './chains.js';
import { start, stop } from './harness.js';
import { pageTests } from './page.js';
import { pictureTests } from './pictures.js';
import { streamingTests } from './streaming.js';

describe('viewer', () => {
  before(start);
  after(stop);
  describe('pictures of hierarchies', pictureTests);
  describe('streaming', streamingTests);
  describe('level chains', chainTests);
  describe('the page', pageTests);
});
