/** What the last update chose to draw, and what each test removed. */
export class Counts {
  triangles = 0;
  drawCalls = 0;
  instances = 0;
  instancesCulled = 0;
  clusters = 0;
  culledBySphere = 0;
  culledByBox = 0;
  culledByCone = 0;
  culledByOcclusion = 0;
  /** Subtrees of the hierarchy that lay outside the frustum, whose clusters were never visited. */
  nodesCulled = 0;
  /** Each draws one box, without colour or depth; they are not among `drawCalls`. */
  occlusionQueries = 0;

  clear(): void {
    this.triangles = this.drawCalls = this.instances = this.instancesCulled = this.clusters = 0;
    this.culledBySphere = this.culledByBox = this.culledByCone = this.culledByOcclusion = this.nodesCulled = 0;
  }
}
