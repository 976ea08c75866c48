import scala.reflect.ClassTag

import org.apache.spark.graphx._
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.InternalRow

/** GraphX's side of the graph cases. An empty `strategy` leaves the edges where they are. */
class GraphXPeer(edges: DataFrame, partitions: Int, strategy: String) {
  private val spark = edges.sparkSession
  import spark.implicits._

  // Spark's internal rows spare GraphX the conversion that DataFrame.rdd would cost it.
  private def load[V: ClassTag](start: V, edge: InternalRow => Edge[Double]): Graph[V, Double] = {
    val rows = edges.queryExecution.toRdd.map(edge)
    val spread = rows.coalesce(partitions, shuffle = partitions > rows.getNumPartitions)
    val graph = Graph.fromEdges(spread, start)
    if (strategy.isEmpty) graph else graph.partitionBy(PartitionStrategy.fromString(strategy))
  }

  private def unweighted = load(0, row => Edge(row.getLong(0), row.getLong(1), 1.0))

  private def weighted = load(0, row => Edge(row.getLong(0), row.getLong(1), row.getDouble(2)))

  private def distances(graph: Graph[Int, Double], source: Long): DataFrame = {
    val far = Double.PositiveInfinity
    val found = graph
      .mapVertices((id, _) => if (id == source) 0.0 else far)
      .pregel(far, activeDirection = EdgeDirection.Out)(
        (_, known, offer) => known min offer,
        edge => {
          val offer = edge.srcAttr + edge.attr
          if (offer < edge.dstAttr) Iterator.single((edge.dstId, offer)) else Iterator.empty
        },
        _ min _)
    found.vertices.map { case (id, d) => (id, Option.when(d < far)(d)) }.toDF("id", "distance")
  }

  def pagerank(iterations: Int): DataFrame =
    unweighted.staticPageRank(iterations).vertices.toDF("id", "rank")

  def components(): DataFrame = unweighted.connectedComponents().vertices.toDF("id", "component")

  def triangles(): DataFrame = unweighted.triangleCount().vertices.toDF("id", "triangles")

  def shortestPaths(source: Long): DataFrame = distances(weighted, source)

  def breadthFirstSearch(source: Long): DataFrame = distances(unweighted, source)
}
