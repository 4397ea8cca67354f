<cases>
  <case fact="a flow waits for all its branches" gives="bac@2">
    <flow>
      <sequence><sleep>2</sleep><say>a</say></sequence>
      <sequence><sleep>1</sleep><say>b</say></sequence>
    </flow>
    <say>c</say>
  </case>

  <case fact="a link orders two branches" gives="ab@1">
    <flow>
      <links><link name="l"/></links>
      <sequence><targets><target linkName="l"/></targets><say>b</say></sequence>
      <sequence><sources><source linkName="l"/></sources><sleep>1</sleep><say>a</say></sequence>
    </flow>
  </case>

  <case fact="the default join needs one true link" gives="a">
    <flow suppressJoinFailure="yes">
      <links><link name="k"/><link name="l"/></links>
      <empty><sources><source linkName="k"><transitionCondition>false()</transitionCondition></source><source linkName="l"/></sources></empty>
      <sequence><targets><target linkName="k"/></targets><say>x</say></sequence>
      <sequence><targets><target linkName="l"/></targets><say>a</say></sequence>
    </flow>
  </case>

  <case fact="a false join condition faults" gives="!joinFailure">
    <flow>
      <links><link name="k"/><link name="l"/></links>
      <empty><sources><source linkName="k"><transitionCondition>false()</transitionCondition></source></sources></empty>
      <empty><sources><source linkName="l"/></sources></empty>
      <sequence><targets><joinCondition>$k and $l</joinCondition><target linkName="k"/><target linkName="l"/></targets><say>x</say></sequence>
    </flow>
  </case>

  <case fact="a dead path reaches the links beyond it" gives="a">
    <flow suppressJoinFailure="yes">
      <links><link name="k"/><link name="l"/></links>
      <empty><sources><source linkName="k"><transitionCondition>false()</transitionCondition></source></sources></empty>
      <sequence><targets><target linkName="k"/></targets><empty><sources><source linkName="l"/></sources></empty></sequence>
      <sequence><targets><joinCondition>not($l)</joinCondition><target linkName="l"/></targets><say>a</say></sequence>
    </flow>
  </case>

  <case fact="links from a branch not taken are false" gives="a">
    <flow>
      <links><link name="l"/></links>
      <if><condition>false()</condition><empty><sources><source linkName="l"/></sources></empty></if>
      <sequence><targets><joinCondition>not($l)</joinCondition><target linkName="l"/></targets><say>a</say></sequence>
    </flow>
  </case>

  <case fact="links from the unfinished part of a faulted scope are false" gives="a">
    <flow>
      <links><link name="l"/></links>
      <scope>
        <faultHandlers><catchAll><empty/></catchAll></faultHandlers>
        <sequence><throw faultName="t:oops"/><empty><sources><source linkName="l"/></sources></empty></sequence>
      </scope>
      <sequence><targets><joinCondition>not($l)</joinCondition><target linkName="l"/></targets><say>a</say></sequence>
    </flow>
  </case>

  <case fact="a scope that handled its fault sets its own links" gives="a">
    <flow>
      <links><link name="l"/></links>
      <scope>
        <sources><source linkName="l"/></sources>
        <faultHandlers><catchAll><empty/></catchAll></faultHandlers>
        <throw faultName="t:oops"/>
      </scope>
      <sequence><targets><target linkName="l"/></targets><say>a</say></sequence>
    </flow>
  </case>

  <case fact="a link from a handler that never ran is false" gives="a">
    <flow>
      <links><link name="l"/></links>
      <scope>
        <faultHandlers><catchAll><empty><sources><source linkName="l"/></sources></empty></catchAll></faultHandlers>
        <empty/>
      </scope>
      <sequence><targets><joinCondition>not($l)</joinCondition><target linkName="l"/></targets><say>a</say></sequence>
    </flow>
  </case>

  <case fact="a link may leave a termination handler" gives="ta@1">
    <flow>
      <links><link name="l"/></links>
      <scope>
        <faultHandlers><catchAll><empty/></catchAll></faultHandlers>
        <flow>
          <scope>
            <terminationHandler><sequence><sources><source linkName="l"/></sources><say>t</say></sequence></terminationHandler>
            <sleep>9</sleep>
          </scope>
          <sequence><sleep>1</sleep><throw faultName="t:oops"/></sequence>
        </flow>
      </scope>
      <sequence><targets><target linkName="l"/></targets><say>a</say></sequence>
    </flow>
  </case>

  <case fact="a fault in a scope's transition condition goes to the scope around it" gives="!uninitializedVariable">
    <flow>
      <links><link name="l"/></links>
      <scope>
        <sources><source linkName="l"><transitionCondition>$unset</transitionCondition></source></sources>
        <faultHandlers><catchAll><say>x</say></catchAll></faultHandlers>
        <empty/>
      </scope>
      <empty><targets><target linkName="l"/></targets></empty>
    </flow>
  </case>

  <case fact="links start afresh in each round of a loop" gives="abab">
    <forEach counterName="i" parallel="no">
      <startCounterValue>1</startCounterValue><finalCounterValue>2</finalCounterValue>
      <scope><flow>
        <links><link name="l"/></links>
        <sequence><targets><target linkName="l"/></targets><say>b</say></sequence>
        <sequence><sources><source linkName="l"/></sources><say>a</say></sequence>
      </flow></scope>
    </forEach>
  </case>

  <case fact="isolated scopes lose no update" gives="2@2">
    <flow>
      <scope isolated="yes">
        <variables><variable name="seen" type="xs:int"><from>$n</from></variable></variables>
        <sequence><sleep>1</sleep><set to="$n">$seen + 1</set></sequence>
      </scope>
      <scope isolated="yes">
        <variables><variable name="seen" type="xs:int"><from>$n</from></variable></variables>
        <sequence><sleep>1</sleep><set to="$n">$seen + 1</set></sequence>
      </scope>
    </flow>
    <show>$n</show>
  </case>

  <case fact="a link out of an isolated scope shows when the scope ends" gives="ab@1">
    <flow>
      <links><link name="l"/></links>
      <scope isolated="yes">
        <sequence><empty><sources><source linkName="l"/></sources></empty><sleep>1</sleep><say>a</say></sequence>
      </scope>
      <sequence><targets><target linkName="l"/></targets><say>b</say></sequence>
    </flow>
  </case>
</cases>
