import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.thrift.ThriftServer;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;

/** Runs several of HBase's Thrift gateways in one JVM. Each argument is one's file of settings. */
class Gateways {
  public static void main(String[] files) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    for (String file : files) {
      var conf = HBaseConfiguration.create();
      conf.addResource(new java.io.FileInputStream(file));
      if (file.equals(files[0])) {
        UserGroupInformation.setConfiguration(conf); // The first decides on Kerberos for the JVM.
      }
      var gateway = new ThriftServer(conf);
      var thread = new Thread(() -> {
        try {
          gateway.run(new String[0]);
        } catch (Exception error) {
          error.printStackTrace();
          System.exit(1);
        }
      });
      thread.start();
      while (gateway.getTserver() == null && gateway.getHttpServer() == null) {
        Thread.sleep(20); // They share Hadoop's login, so they start one by one.
      }
    }
  }
}
