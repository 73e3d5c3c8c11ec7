import java.io.FileReader;
import java.lang.management.ManagementFactory;
import weka.attributeSelection.BestFirst;
import weka.attributeSelection.CfsSubsetEval;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Prints the best CPU milliseconds of J48 or CFS on an ARFF file, and the size of the result. */
public class Weka {
    public static void main(String[] arguments) throws Exception {
        Instances data = new Instances(new FileReader(arguments[1]));
        data.setClassIndex(data.numAttributes() - 1);
        long best = Long.MAX_VALUE;
        int size = 0;
        for (int turn = 0; turn < 2; turn++) {
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            size = arguments[0].equals("c45") ? nodes(data) : columns(data);
            best = Math.min(best, ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start);
        }
        System.out.println(best / 1e6 + " " + size);
    }

    static int nodes(Instances data) throws Exception {
        J48 tree = new J48();
        tree.buildClassifier(data);
        return (int) tree.measureTreeSize();
    }

    static int columns(Instances data) throws Exception {
        CfsSubsetEval merit = new CfsSubsetEval();
        merit.buildEvaluator(data);
        return merit.postProcess(new BestFirst().search(merit, data)).length;
    }
}
